package dev.onward.cuda.jpeg;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.OnwardException;
import dev.onward.backend.JpegDecoder;
import dev.onward.backend.Memory;
import dev.onward.cuda.driver.Driver;
import dev.onward.cuda.driver.Gpu;
import dev.onward.cuda.driver.NativeLibrary;
import dev.onward.cuda.driver.NvrtcLocations;
import dev.onward.cuda.runtime.DeviceMemory;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Stream;

/** The nvJPEG library on one GPU. It is thread-safe: each call borrows a state and a stream of its own. */
final class Nvjpeg {
    private static final int BACKEND_DEFAULT = 0;
    /** Interpolates the chroma as libjpeg does, where the default repeats it. */
    private static final int UPSAMPLING_WITH_INTERPOLATION = 1 << 5;

    private static final int OUTPUT_RGBI = 5;
    private static final int MOST_COMPONENTS = 4;
    private static final int NON_BLOCKING = 1;
    /** Invalid parameter, bad JPEG, not supported, not implemented and incomplete: what a file can cause. */
    private static final Set<Integer> REFUSALS = Set.of(2, 3, 4, 9, 10);

    private record Worker(long state, long stream) {}

    private final NativeLibrary library;
    private final Gpu gpu;
    private final long handle;
    private final Deque<Worker> idle = new ConcurrentLinkedDeque<>();

    private Nvjpeg(NativeLibrary library, Gpu gpu) {
        this.library = library;
        this.gpu = gpu;
        this.handle = create("nvjpegCreateEx", BACKEND_DEFAULT, 0, 0, UPSAMPLING_WITH_INTERPOLATION);
    }

    /** The newest release that is installed and that the driver supports. */
    static Optional<Nvjpeg> find(int ordinal) {
        Driver driver = Driver.get();
        for (int major = driver.version() / 1000; major >= 12; major--) {
            List<String> names = List.of("libnvjpeg.so." + major, "nvjpeg64_" + major + ".dll");
            Stream<String> installed = NvrtcLocations.folders().stream()
                    .flatMap(folder -> names.stream().map(folder::resolve))
                    .filter(Files::exists)
                    .map(Path::toString);
            Optional<NativeLibrary> library = Stream.concat(names.stream(), installed)
                    .flatMap(name -> NativeLibrary.open(name).stream())
                    .findFirst();
            if (library.isPresent()) {
                return Optional.of(new Nvjpeg(library.get(), driver.gpu(ordinal)));
            }
        }
        return Optional.empty();
    }

    Optional<JpegDecoder.Pixels> decode(byte[] file) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment data = arena.allocateFrom(ValueLayout.JAVA_BYTE, file);
            MemorySegment components = arena.allocate(JAVA_INT);
            MemorySegment subsampling = arena.allocate(JAVA_INT);
            MemorySegment widths = arena.allocate(JAVA_INT, MOST_COMPONENTS);
            MemorySegment heights = arena.allocate(JAVA_INT, MOST_COMPONENTS);
            boolean known = accepts(
                    "nvjpegGetImageInfo",
                    handle,
                    data.address(),
                    file.length,
                    components.address(),
                    subsampling.address(),
                    widths.address(),
                    heights.address());
            return known ? decode(arena, data, heights.get(JAVA_INT, 0), widths.get(JAVA_INT, 0)) : Optional.empty();
        }
    }

    private Optional<JpegDecoder.Pixels> decode(Arena arena, MemorySegment data, int height, int width) {
        Memory memory = DeviceMemory.of(gpu);
        long address = memory.allocate(3L * height * width + Buffer.ALIGNMENT);
        // An nvjpegImage_t is the address of each plane, and then the pitch of each.
        MemorySegment image = arena.allocate(JAVA_LONG, 2 * MOST_COMPONENTS);
        image.setAtIndex(JAVA_LONG, 0, address);
        image.setAtIndex(JAVA_LONG, MOST_COMPONENTS, 3L * width);
        boolean decoded = false;
        Worker worker = idle.poll();
        try {
            worker = worker != null ? worker : newWorker();
            boolean accepted = accepts(
                    "nvjpegDecode",
                    handle,
                    worker.state,
                    data.address(),
                    data.byteSize(),
                    OUTPUT_RGBI,
                    image.address(),
                    worker.stream);
            gpu.call("cuStreamSynchronize", worker.stream);
            decoded = accepted;
        } finally {
            if (worker != null) {
                idle.push(worker);
            }
            if (!decoded) {
                memory.free(address);
            }
        }
        return decoded ? Optional.of(new JpegDecoder.Pixels(memory, address, height, width)) : Optional.empty();
    }

    private Worker newWorker() {
        long stream = gpu.query("cuStreamCreate", NON_BLOCKING);
        try {
            return new Worker(create("nvjpegJpegStateCreate", handle), stream);
        } catch (RuntimeException e) {
            gpu.call("cuStreamDestroy_v2", stream);
            throw e;
        }
    }

    /** Calls a function that returns a handle through its last argument. */
    private long create(String function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_LONG);
            long[] all = Arrays.copyOf(arguments, arguments.length + 1);
            all[arguments.length] = result.address();
            if (!accepts(function, all)) {
                throw new OnwardException(function + " refused its arguments");
            }
            return result.get(JAVA_LONG, 0);
        }
    }

    private boolean accepts(String function, long... arguments) {
        gpu.enter();
        int status = library.call(function, arguments);
        if (status != 0 && !REFUSALS.contains(status)) {
            throw new OnwardException(function + " failed with status " + status);
        }
        return status == 0;
    }
}
