package dev.onward.cpu;

import dev.onward.backend.DeviceProvider;
import dev.onward.backend.HugePages;
import dev.onward.ir.Dim;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Has the JIT compiler start on the tiles of products while a model's file is still being read. They take it longer
 * than anything else, and it is idle until then.
 */
final class HeadStart implements DeviceProvider.Preparation {
    /** A smaller file may hold no product that is worth waiting for. */
    private static final long SMALLEST_FILE = 4 << 20;

    private static final AtomicBoolean GIVEN = new AtomicBoolean();

    private final Thread thread;

    private HeadStart(Target target) {
        Workers.retain();
        thread = Thread.ofPlatform()
                .daemon()
                .name("onward-cpu-start")
                .inheritInheritableThreadLocals(false)
                .start(() -> {
                    Warmer.request(new Gemm(target).kernels(Dim.of(Gemm.width(target))));
                    HugePages.prepare();
                });
    }

    /** Only the first large model of a process gains from one. */
    static DeviceProvider.Preparation forFileOf(long bytes) {
        return bytes >= SMALLEST_FILE && !GIVEN.getAndSet(true) ? new HeadStart(Target.current()) : () -> {};
    }

    @Override
    public void close() {
        Workers.join(thread);
        Workers.release();
    }
}
