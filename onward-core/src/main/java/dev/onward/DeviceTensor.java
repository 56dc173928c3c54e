package dev.onward;

import dev.onward.backend.Ownership;
import dev.onward.plan.Resident;
import java.lang.ref.Reference;

/**
 * A dense row-major tensor that stays in a device's memory between calls. It is immutable, may outlive its model and
 * may be given to any model on the same device. Close it when done: the collector frees a forgotten one, but late.
 */
public final class DeviceTensor implements AutoCloseable {
    private final Device device;
    private final Resident resident;
    private final Ownership ownership;

    DeviceTensor(Device device, Resident resident) {
        this.device = device;
        this.resident = resident;
        this.ownership = new Ownership(this, resident::close);
    }

    Resident resident() {
        return resident;
    }

    public Device device() {
        return device;
    }

    public ElementType type() {
        return resident.type();
    }

    public long[] shape() {
        return resident.shape();
    }

    /** Copies this to the host. */
    public Tensor download() {
        try {
            return Failures.translated(resident::download);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Frees the memory, once no running call reads it. Any later use throws. */
    @Override
    public void close() {
        ownership.close();
    }
}
