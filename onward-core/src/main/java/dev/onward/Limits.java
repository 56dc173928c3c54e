package dev.onward;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * What a model, its files and its inputs may ask for. Anything past a limit ends in an {@link OnwardException} that
 * names the limit. Start from {@link #DEFAULT}; each {@code with} method returns a changed copy.
 *
 * <pre>{@code
 * Limits limits = Limits.DEFAULT.withMemoryBytes(2L << 30).withTimeout(Duration.ofSeconds(5));
 * Model model = Model.load(file, LoadOptions.on(Device.cpu()).withLimits(limits));
 * }</pre>
 */
public final class Limits {
    /** Above what real models need. Memory is limited only by the device, and a call may take any time. */
    public static final Limits DEFAULT = new Limits();

    /** Readers recurse, and this many levels fit a stack of 2 MiB. */
    private static final int DEEPEST = 500;

    /** An image of four 16-bit channels then still fits an array. */
    private static final long MOST_PIXELS = 1L << 27;

    private long tensorBytes = 8L << 30;
    private OptionalLong memoryBytes = OptionalLong.empty();
    private int nesting = 300;
    private int nodes = 250_000;
    private long unpackedBytes = 16L << 30;
    private long imagePixels = MOST_PIXELS;
    private @Nullable Duration timeout;

    private Limits() {}

    private Limits copy() {
        Limits copy = new Limits();
        copy.tensorBytes = tensorBytes;
        copy.memoryBytes = memoryBytes;
        copy.nesting = nesting;
        copy.nodes = nodes;
        copy.unpackedBytes = unpackedBytes;
        copy.imagePixels = imagePixels;
        copy.timeout = timeout;
        return copy;
    }

    /** The size of one tensor. Whatever this is, a tensor holds fewer than 2<sup>31</sup> elements. */
    public Limits withTensorBytes(long bytes) {
        Limits copy = copy();
        copy.tensorBytes = within(bytes, Long.MAX_VALUE, "bytes in a tensor");
        return copy;
    }

    /** The memory that one model may hold on its device: weights, and the working memory of all its sessions. */
    public Limits withMemoryBytes(long bytes) {
        Limits copy = copy();
        copy.memoryBytes = OptionalLong.of(within(bytes, Long.MAX_VALUE, "bytes of memory"));
        return copy;
    }

    /** How deep a file may nest messages, subgraphs, modules, calls, expressions or containers. At most 500. The default fits the usual stack of 1 MiB; for more, give the thread 2 MiB. */
    public Limits withNesting(int levels) {
        Limits copy = copy();
        copy.nesting = (int) within(levels, DEEPEST, "levels of nesting");
        return copy;
    }

    /** The nodes of a model, once its functions and modules are inlined. */
    public Limits withNodes(int count) {
        Limits copy = copy();
        copy.nodes = (int) within(count, Integer.MAX_VALUE, "nodes");
        return copy;
    }

    /** What the compressed entries of one archive unpack to. Entries that are stored as they are do not count. */
    public Limits withUnpackedBytes(long bytes) {
        Limits copy = copy();
        copy.unpackedBytes = within(bytes, Long.MAX_VALUE, "unpacked bytes");
        return copy;
    }

    /** The width times the height of an image that is decoded. At most 2<sup>27</sup>. */
    public Limits withImagePixels(long count) {
        Limits copy = copy();
        copy.imagePixels = within(count, MOST_PIXELS, "pixels");
        return copy;
    }

    /** How long one call may take. */
    public Limits withTimeout(Duration time) {
        if (!time.isPositive()) {
            throw new IllegalArgumentException("expected a time-out above zero, but found " + time);
        }
        Limits copy = copy();
        copy.timeout = time;
        return copy;
    }

    private static long within(long value, long most, String what) {
        if (value < 1 || value > most) {
            String range = most < Integer.MAX_VALUE ? "1 to " + most : "1 or more";
            throw new IllegalArgumentException("expected a limit of " + range + " " + what + ", but found " + value);
        }
        return value;
    }

    public long tensorBytes() {
        return tensorBytes;
    }

    /** Empty if the model may use whatever its device has. */
    public OptionalLong memoryBytes() {
        return memoryBytes;
    }

    public int nesting() {
        return nesting;
    }

    public int nodes() {
        return nodes;
    }

    public long unpackedBytes() {
        return unpackedBytes;
    }

    public long imagePixels() {
        return imagePixels;
    }

    /** Empty if a call may take any time. */
    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }
}
