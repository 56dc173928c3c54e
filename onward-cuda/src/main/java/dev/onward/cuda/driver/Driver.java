package dev.onward.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.OnwardException;
import dev.onward.backend.Exhausted;
import dev.onward.backend.Probe;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The CUDA driver library. */
public final class Driver {
    private static final int OLDEST_VERSION = 12_000;
    private static final int OUT_OF_MEMORY = 2;
    private static final int NO_DEVICE = 100;
    private static final String GET_A_DRIVER =
            "install NVIDIA's driver, 525 or newer, from https://www.nvidia.com/drivers (in Docker, pass --gpus all)";

    private static @Nullable Driver instance;

    private final NativeLibrary library;
    private final Map<Integer, Gpu> gpus = new HashMap<>();

    private Driver(NativeLibrary library) {
        this.library = library;
    }

    /** The started driver, or an exception that says what is missing and how to get it. */
    public static synchronized Driver get() {
        if (instance == null) {
            Driver driver = new Driver(NativeLibrary.open("libcuda.so.1")
                    .or(() -> NativeLibrary.open("nvcuda.dll"))
                    .orElseThrow(() -> new OnwardException("no NVIDIA driver (libcuda) was found; " + GET_A_DRIVER)));
            int status = driver.library.call("cuInit", 0);
            if (status == NO_DEVICE) {
                throw new OnwardException("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
            }
            driver.check("cuInit", status);
            if (driver.version() < OLDEST_VERSION) {
                throw new OnwardException("the NVIDIA driver is older than CUDA 12; " + GET_A_DRIVER);
            }
            instance = driver;
        }
        return instance;
    }

    /** The newest CUDA release that the driver supports, as 1000 times the major number plus 10 times the minor. */
    public int version() {
        return (int) query("cuDriverGetVersion");
    }

    public int deviceCount() {
        return (int) query("cuDeviceGetCount");
    }

    public synchronized Gpu gpu(int ordinal) {
        if (ordinal >= deviceCount()) {
            throw new OnwardException("there is no cuda:" + ordinal + "; the driver sees " + deviceCount() + " GPUs");
        }
        return gpus.computeIfAbsent(ordinal, _ -> new Gpu(this, query("cuDeviceGet", ordinal)));
    }

    void call(String function, long... arguments) {
        Probe.before(function);
        check(function, library.call(function, arguments));
    }

    /** Calls a function that returns its result through its first argument. */
    long query(String function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_LONG);
            long[] all = new long[arguments.length + 1];
            all[0] = result.address();
            System.arraycopy(arguments, 0, all, 1, arguments.length);
            call(function, all);
            return result.get(JAVA_LONG, 0);
        }
    }

    private void check(String function, int status) {
        if (status == OUT_OF_MEMORY) {
            throw new Exhausted("the GPU is out of memory (" + function + ")");
        }
        if (status != 0) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment text = arena.allocate(JAVA_LONG);
                boolean known = library.call("cuGetErrorString", status, text.address()) == 0;
                String reason = known ? NativeLibrary.string(text.get(JAVA_LONG, 0)) : "unknown error";
                throw new OnwardException("CUDA's " + function + " failed: " + reason + " (" + status + ")");
            }
        }
    }
}
