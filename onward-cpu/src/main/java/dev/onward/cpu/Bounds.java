package dev.onward.cpu;

import dev.onward.backend.Binding;
import java.util.List;
import java.util.function.Supplier;

/** The memory that the launch on this thread may touch. Only code for a checked {@link Target} consults it. */
final class Bounds {
    private static final ScopedValue<List<Binding.Extent>> ALLOWED = ScopedValue.newInstance();

    private Bounds() {}

    /** The same tasks, confined to some extents. */
    static Tasks within(Supplier<List<Binding.Extent>> extents, Tasks tasks) {
        return (task, thread) -> ScopedValue.where(ALLOWED, extents.get()).run(() -> tasks.run(task, thread));
    }

    /** False outside a launch, as when constants are packed. */
    static boolean areSet() {
        return ALLOWED.isBound();
    }

    /** Returns the address if the access is inside an extent, or passes its end by no more than {@code margin}. */
    static long check(long address, int bytes, int margin) {
        for (Binding.Extent extent : ALLOWED.get()) {
            if (address >= extent.start() && address + bytes <= extent.end() + margin) {
                return address;
            }
        }
        throw new IndexOutOfBoundsException(
                "a kernel touched " + bytes + " bytes at " + address + ", outside " + ALLOWED.get());
    }
}
