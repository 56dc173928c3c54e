package dev.onward.cuda.driver;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One device. Its primary context is made current for each call, since a virtual thread may move between calls. */
public final class Gpu {
    private static final int MULTIPROCESSOR_COUNT = 16;
    private static final int CAPABILITY_MAJOR = 75;
    private static final int CAPABILITY_MINOR = 76;

    private final Driver driver;
    private final long handle;
    private final Chip chip;
    private volatile long context;

    Gpu(Driver driver, long handle) {
        this.driver = driver;
        this.handle = handle;
        this.chip = new Chip(
                10 * attribute(CAPABILITY_MAJOR) + attribute(CAPABILITY_MINOR), attribute(MULTIPROCESSOR_COUNT));
    }

    private int attribute(int attribute) {
        return (int) driver.query("cuDeviceGetAttribute", attribute, handle);
    }

    public Chip chip() {
        return chip;
    }

    public String name() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(256);
            driver.call("cuDeviceGetName", text.address(), text.byteSize() - 1, handle);
            return text.getString(0);
        }
    }

    public long totalMemory() {
        return driver.query("cuDeviceTotalMem_v2", handle);
    }

    public void call(String function, long... arguments) {
        enter();
        driver.call(function, arguments);
    }

    /** Calls a function that returns its result through its first argument. */
    public long query(String function, long... arguments) {
        enter();
        return driver.query(function, arguments);
    }

    /** Makes the context current on this thread, for a library that works in it. */
    public void enter() {
        if (context == 0) {
            context = driver.query("cuDevicePrimaryCtxRetain", handle);
        }
        driver.call("cuCtxSetCurrent", context);
    }
}
