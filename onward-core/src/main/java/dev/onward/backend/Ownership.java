package dev.onward.backend;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Frees what an object owns exactly once: when it is closed or, if that is forgotten, once it is unreachable. */
public final class Ownership {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final Set<Ownership> OPEN = ConcurrentHashMap.newKeySet();
    private static final AtomicLong FORGOTTEN = new AtomicLong();

    private final WeakReference<Object> owner;
    private final Cleaner.Cleanable cleanable;
    private @Nullable Runnable free;

    /** {@code free} must not refer to the owner. */
    public Ownership(Object owner, Runnable free) {
        this.owner = new WeakReference<>(owner);
        this.free = free;
        OPEN.add(this);
        this.cleanable = CLEANER.register(owner, () -> free(true));
    }

    /** Returns once it is freed, by whichever thread. */
    public void close() {
        try {
            free(false);
        } finally {
            cleanable.clean();
        }
    }

    private synchronized void free(boolean forgotten) {
        Runnable action = free;
        free = null;
        if (action != null) {
            try {
                action.run();
            } finally {
                FORGOTTEN.addAndGet(forgotten ? 1 : 0);
                OPEN.remove(this);
            }
        }
    }

    /**
     * Frees all that has been forgotten, and returns whether there was any. The collector sees only the small owners, so
     * it is in no hurry itself.
     */
    static boolean collect() {
        long before = FORGOTTEN.get();
        System.gc();
        OPEN.stream().filter(open -> open.owner.refersTo(null)).forEach(open -> open.free(true));
        return FORGOTTEN.get() > before;
    }
}
