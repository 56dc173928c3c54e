package dev.onward.cuda.driver;

import dev.onward.OnwardException;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/** Makes the JVM's exit wait for running compilations, because NVRTC crashes if the process ends under it. */
final class ExitGuard {
    private static final ReadWriteLock LOCK = new ReentrantReadWriteLock(true);
    private static volatile boolean exiting;

    static {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(ExitGuard::awaitAll, "onward-nvrtc-exit"));
        } catch (IllegalStateException _) {
            exiting = true;
        }
    }

    private ExitGuard() {}

    static <T> T during(Supplier<T> work) {
        LOCK.readLock().lock();
        try {
            if (exiting) {
                throw new OnwardException("cannot compile a GPU kernel while the JVM exits");
            }
            return work.get();
        } finally {
            LOCK.readLock().unlock();
        }
    }

    private static void awaitAll() {
        LOCK.writeLock().lock();
        try {
            exiting = true;
        } finally {
            LOCK.writeLock().unlock();
        }
    }
}
