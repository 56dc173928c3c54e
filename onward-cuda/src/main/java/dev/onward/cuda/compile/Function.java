package dev.onward.cuda.compile;

/** A kernel of a {@link Library}. It can be launched once that is loaded. */
public final class Function {
    private final String name;
    private final int sharedBytes;
    private long handle;

    Function(String name, int sharedBytes) {
        this.name = name;
        this.sharedBytes = sharedBytes;
    }

    String name() {
        return name;
    }

    /** The dynamic shared memory of each block. */
    public int sharedBytes() {
        return sharedBytes;
    }

    public long handle() {
        return handle;
    }

    void resolve(long loaded) {
        handle = loaded;
    }
}
