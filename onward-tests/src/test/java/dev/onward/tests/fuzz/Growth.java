package dev.onward.tests.fuzz;

import com.sun.management.ThreadMXBean;
import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.formats.npy.Npz;
import dev.onward.vision.Image;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;

/**
 * Measures what {@link Sized} files cost, for {@code tools/fuzz}. {@code write FOLDER KIND=N} writes one and prints its
 * path, {@code open FILE} times one attempt in a cold JVM, and {@code grow FOLDER KIND=N...} compares N with ten times N.
 */
public final class Growth {
    private static final int REPEATS = 3;
    private static final LoadOptions OPTIONS = LoadOptions.on(Device.cpu()).withThreads(1);

    private Growth() {}

    /** The least of a few tries. */
    private record Cost(double loadMillis, double runMillis, double allocatedMegabytes) {
        Cost least(Cost other) {
            return new Cost(
                    Math.min(loadMillis, other.loadMillis),
                    Math.min(runMillis, other.runMillis),
                    Math.min(allocatedMegabytes, other.allocatedMegabytes));
        }
    }

    public static void main(String[] arguments) throws IOException {
        Path path = Path.of(arguments[1]);
        for (int i = 2; i < arguments.length; i++) {
            String[] parts = arguments[i].split("=", 2);
            Sized kind = Sized.valueOf(parts[0]);
            int n = Integer.parseInt(parts[1]);
            if (arguments[0].equals("write")) {
                System.out.println(kind.write(path, n));
            } else {
                compare(kind, n, kind.write(path, n), kind.write(path, 10 * n));
            }
        }
        if (arguments[0].equals("open")) {
            long start = System.nanoTime();
            String outcome = "accepted";
            try {
                // An archive that unpacks to the default would take minutes to write.
                open(path, OPTIONS.withLimits(Limits.DEFAULT.withUnpackedBytes(1L << 30)));
            } catch (OnwardException e) {
                outcome = String.valueOf(e.getMessage())
                        .replace(path.toString(), "FILE")
                        .replace("\n", "");
            }
            System.out.printf("%5.0f ms  %s%n", (System.nanoTime() - start) / 1e6, outcome);
        }
    }

    private static void compare(Sized kind, int n, Path smallFile, Path largeFile) {
        Cost small = measure(smallFile);
        Cost large = measure(largeFile);
        for (int i = 1; i < REPEATS; i++) {
            small = small.least(measure(smallFile));
            large = large.least(measure(largeFile));
        }
        System.out.printf(
                "%-18s %6d: load %6.0f ms x%4.1f, run %7.2f ms x%4.1f, allocated %5.0f MB x%4.1f%n",
                kind,
                10 * n,
                large.loadMillis,
                large.loadMillis / small.loadMillis,
                large.runMillis,
                large.runMillis / small.runMillis,
                large.allocatedMegabytes,
                large.allocatedMegabytes / small.allocatedMegabytes);
    }

    /** Loading lasts to the end of the first call, which some formats need before they can compile. */
    private static Cost measure(Path file) {
        ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long bytes = thread.getCurrentThreadAllocatedBytes();
        long start = thread.getCurrentThreadCpuTime();
        long loaded;
        long run = Long.MAX_VALUE;
        if (isModel(file)) {
            try (Model model = Model.load(file, OPTIONS)) {
                model.run(Sized.INPUT);
                loaded = thread.getCurrentThreadCpuTime();
                for (int i = 0; i < 20; i++) {
                    long before = thread.getCurrentThreadCpuTime();
                    model.run(Sized.INPUT);
                    run = Math.min(run, thread.getCurrentThreadCpuTime() - before);
                }
            }
        } else {
            open(file, OPTIONS);
            loaded = thread.getCurrentThreadCpuTime();
        }
        return new Cost(
                (loaded - start) / 1e6,
                isModel(file) ? run / 1e6 : Double.NaN,
                (thread.getCurrentThreadAllocatedBytes() - bytes) / 1e6);
    }

    private static boolean isModel(Path file) {
        return !file.toString().matches(".*\\.(png|jpg|npz)");
    }

    /** Reads a file of any kind, and runs it if it is a model. */
    static void open(Path file, LoadOptions options) {
        if (isModel(file)) {
            try (Model model = Model.load(file, options)) {
                model.run(Sized.INPUT);
            }
        } else if (file.toString().endsWith(".npz")) {
            Npz.read(file, options.limits());
        } else {
            Image.read(file, options.device(), options.limits()).close();
        }
    }
}
