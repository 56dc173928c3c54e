package dev.onward.cpu;

/** A matrix of floats whose rows are {@code pitch} bytes apart. */
record Rows(long address, long pitch) {
    /** The address of a tensor that is not stored, and of which threads hold parts in scratch memory. */
    static final long NOWHERE = 0;

    long at(long row, long column) {
        return address + row * pitch + column * Float.BYTES;
    }
}
