package dev.onward.cpu;

/** A matrix of floats whose rows are {@code pitch} bytes apart. */
record Rows(long address, long pitch) {
    long at(long row, long column) {
        return address + row * pitch + column * Float.BYTES;
    }
}
