package dev.onward.cli;

import java.util.Arrays;
import java.util.stream.LongStream;

/** The times of repeated calls. */
final class Timings {
    private static final double WINDOW_SECONDS = 0.25;
    private static final int STEADY_WINDOWS = 4;
    private static final double GAIN = 0.98;
    private static final int MOST_CALLS = 1_000_000;

    private final long[] sortedNanos;

    private Timings(long[] nanos) {
        this.sortedNanos = nanos;
        Arrays.sort(sortedNanos);
    }

    /** Calls at least once, and stops at the first call that ends after the time is up. */
    static Timings of(Runnable call, double seconds) {
        LongStream.Builder nanos = LongStream.builder();
        long begin = System.nanoTime();
        int calls = 0;
        do {
            long start = System.nanoTime();
            call.run();
            nanos.add(System.nanoTime() - start);
        } while (++calls < MOST_CALLS && millisSince(begin) < 1000 * seconds);
        return new Timings(nanos.build().toArray());
    }

    /** Calls until several windows in a row bring no gain, or the time is up. Returns whether it became steady. */
    static boolean warm(Runnable call, double mostSeconds) {
        long begin = System.nanoTime();
        double best = Double.POSITIVE_INFINITY;
        int steady = 0;
        while (steady < STEADY_WINDOWS && millisSince(begin) < 1000 * mostSeconds) {
            double median = of(call, Math.min(WINDOW_SECONDS, mostSeconds)).millis(0.5);
            steady = median < GAIN * best ? 0 : steady + 1;
            best = Math.min(best, median);
        }
        return steady == STEADY_WINDOWS;
    }

    static double millisSince(long nanoTime) {
        return (System.nanoTime() - nanoTime) / 1e6;
    }

    int count() {
        return sortedNanos.length;
    }

    /** The time that this share of the calls did not exceed. */
    double millis(double share) {
        return sortedNanos[Math.max(0, (int) Math.ceil(share * count()) - 1)] / 1e6;
    }
}
