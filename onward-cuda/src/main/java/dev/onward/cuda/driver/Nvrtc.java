package dev.onward.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.OnwardException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** NVIDIA's run-time compiler. It needs no GPU, and is thread-safe. */
public final class Nvrtc {
    private static final int OLDEST_MAJOR = 12;
    private static final Map<Integer, Nvrtc> FOUND = new ConcurrentHashMap<>();

    private final NativeLibrary library;
    private final String version;
    private final int[] architectures;

    private Nvrtc(NativeLibrary library) {
        this.library = library;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment numbers = arena.allocate(JAVA_INT, 2);
            call("nvrtcVersion", numbers.address(), numbers.address() + 4);
            version = numbers.getAtIndex(JAVA_INT, 0) + "." + numbers.getAtIndex(JAVA_INT, 1);
            call("nvrtcGetNumSupportedArchs", numbers.address());
            MemorySegment supported = arena.allocate(JAVA_INT, numbers.get(JAVA_INT, 0));
            call("nvrtcGetSupportedArchs", supported.address());
            architectures = supported.toArray(JAVA_INT);
        }
    }

    /** The newest NVRTC whose code a driver of this version can load, or an exception that says how to get one. */
    public static Nvrtc forDriver(int driverVersion) {
        return FOUND.computeIfAbsent(driverVersion / 1000, newest -> {
            for (int major = newest; major >= OLDEST_MAJOR; major--) {
                for (String candidate : NvrtcLocations.candidates(major)) {
                    Optional<NativeLibrary> library = open(candidate);
                    if (library.isPresent()) {
                        return new Nvrtc(library.get());
                    }
                }
            }
            String wheel = newest == OLDEST_MAJOR ? "nvidia-cuda-nvrtc-cu12" : "'nvidia-cuda-nvrtc==" + newest + ".*'";
            throw new OnwardException("NVRTC (libnvrtc) was not found; get it with pip install " + wheel
                    + " or with the CUDA toolkit, and if it is somewhere unusual set " + NvrtcLocations.VARIABLE
                    + " to its folder");
        });
    }

    private static Optional<NativeLibrary> open(String candidate) {
        // NVRTC asks the system's loader for this companion, which is found only if it is loaded already.
        Path folder = Path.of(candidate).getParent();
        if (folder != null) {
            NvrtcLocations.matching(folder, "{libnvrtc-builtins.so.*,nvrtc-builtins64_*.dll}")
                    .forEach(companion -> NativeLibrary.open(companion.toString()));
        }
        return NativeLibrary.open(candidate);
    }

    public String version() {
        return version;
    }

    public String location() {
        return library.name();
    }

    /** The options for a chip. One newer than this compiler gets PTX, which the driver then finishes. */
    public List<String> options(Chip chip) {
        int known = Arrays.stream(architectures)
                .filter(architecture -> architecture <= chip.capability())
                .max()
                .orElseThrow(() -> new OnwardException("NVRTC " + version + " no longer supports this GPU"));
        String target = known != chip.capability() ? "compute_" + known : "sm_" + known + (chip.isHopper() ? "a" : "");
        // Contraction would make results differ from the CPU's; kernels that want an FMA ask for one.
        return List.of("-arch=" + target, "-std=c++17", "--fmad=false", "-w");
    }

    /** An image that the driver can load. */
    public byte[] compile(String source, List<String> options) {
        return ExitGuard.during(() -> compileNow(source, options));
    }

    private byte[] compileNow(String source, List<String> options) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(JAVA_LONG);
            long text = arena.allocateFrom(source).address();
            call(
                    "nvrtcCreateProgram",
                    handle.address(),
                    text,
                    arena.allocateFrom("onward.cu").address(),
                    0,
                    0,
                    0);
            long program = handle.get(JAVA_LONG, 0);
            try {
                long[] flags = options.stream()
                        .mapToLong(option -> arena.allocateFrom(option).address())
                        .toArray();
                long list = arena.allocateFrom(JAVA_LONG, flags).address();
                if (library.call("nvrtcCompileProgram", program, flags.length, list) != 0) {
                    String log = result(arena, "ProgramLog", program).getString(0);
                    throw new OnwardException("NVRTC " + version + " could not compile a kernel:\n" + log.strip());
                }
                String kind = options.getFirst().contains("compute_") ? "PTX" : "CUBIN";
                return result(arena, kind, program).toArray(JAVA_BYTE);
            } finally {
                call("nvrtcDestroyProgram", handle.address());
            }
        }
    }

    private MemorySegment result(Arena arena, String kind, long program) {
        MemorySegment size = arena.allocate(JAVA_LONG);
        call("nvrtcGet" + kind + "Size", program, size.address());
        MemorySegment data = arena.allocate(size.get(JAVA_LONG, 0));
        call("nvrtcGet" + kind, program, data.address());
        return data;
    }

    private void call(String function, long... arguments) {
        int status = library.call(function, arguments);
        if (status != 0) {
            throw new OnwardException(function + " failed with status " + status);
        }
    }
}
