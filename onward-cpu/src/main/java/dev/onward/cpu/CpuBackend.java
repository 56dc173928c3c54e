package dev.onward.cpu;

import dev.onward.backend.Backend;
import dev.onward.backend.HostMemory;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Unit;
import dev.onward.kernel.Schedule;

/** The CPU as one model uses it. */
final class CpuBackend implements Backend {
    private final Target target;
    private final int threads;
    private boolean closed;

    CpuBackend(Target target, int threads) {
        this.target = target;
        this.threads = threads;
        Workers.retain();
    }

    @Override
    public Memory memory() {
        return HostMemory.INSTANCE;
    }

    @Override
    public Schedule schedule() {
        return Schedule.LOOPS;
    }

    @Override
    public Unit newUnit() {
        return new CpuUnit(target);
    }

    @Override
    public Stream newStream() {
        return new CpuStream(target, threads);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Workers.release();
        }
    }
}
