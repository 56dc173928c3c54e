package dev.onward.backend;

import dev.onward.ir.Limit;
import java.lang.foreign.MemorySegment;

/** What one model holds of a device's memory. */
final class MemoryShare extends Memory {
    private final Memory whole;

    MemoryShare(Memory whole) {
        super("the model's limit '" + Limit.MEMORY + "'");
        this.whole = whole;
    }

    @Override
    protected long obtain(long bytes) {
        return whole.allocate(bytes);
    }

    @Override
    protected void relinquish(long address) {
        whole.free(address);
    }

    @Override
    protected long capacity() {
        return whole.limit();
    }

    /** The device tests its own limit. */
    @Override
    protected long unchecked() {
        return Long.MAX_VALUE;
    }

    @Override
    public void write(MemorySegment source, long address) {
        whole.write(source, address);
    }

    @Override
    public void read(long address, MemorySegment target) {
        whole.read(address, target);
    }

    @Override
    public void addCache(Runnable empty) {
        super.addCache(empty);
        whole.addCache(empty);
    }

    @Override
    public void removeCache(Runnable empty) {
        super.removeCache(empty);
        whole.removeCache(empty);
    }
}
