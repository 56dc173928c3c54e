package dev.onward.cpu;

import dev.onward.backend.Binding;
import java.util.List;

/** The memory that the launch on this thread may touch. Only code for a checked {@link Target} consults it. */
final class Bounds {
    private static final ScopedValue<List<Binding.Extent>> ALLOWED = ScopedValue.newInstance();

    private Bounds() {}

    /** The same tasks, confined to some extents. */
    static Tasks within(List<Binding.Extent> extents, Tasks tasks) {
        return (task, thread) -> ScopedValue.where(ALLOWED, extents).run(() -> tasks.run(task, thread));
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
