package dev.onward.backend;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Shows a test each place where memory or a driver's object is taken or given back, and lets it fail there. */
public final class Probe {
    public static final String HOST_ALLOCATION = "allocate on the host";
    public static final String HEAP_ALLOCATION = "allocate on the heap";

    private static volatile @Nullable Consumer<String> listener;

    private Probe() {}

    /** The site is one of the constants, or the name of a driver's function. */
    public static void before(String site) {
        Consumer<String> present = listener;
        if (present != null) {
            present.accept(site);
        }
    }

    /** Listens to all threads, or with null stops. */
    public static void listen(@Nullable Consumer<String> next) {
        listener = next;
    }
}
