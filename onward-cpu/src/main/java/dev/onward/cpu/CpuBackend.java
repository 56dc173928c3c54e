package dev.onward.cpu;

import dev.onward.backend.Backend;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Unit;
import dev.onward.kernel.Schedule;
import dev.onward.passes.AttentionFusion;
import dev.onward.passes.Pass;
import java.util.List;

/** The CPU as one model uses it. */
final class CpuBackend implements Backend {
    private final Target target;
    private final int threads;
    private final Memory memory;
    private boolean closed;

    CpuBackend(Target target, int threads, Memory memory) {
        this.target = target;
        this.threads = threads;
        this.memory = memory;
        Workers.retain();
    }

    @Override
    public Memory memory() {
        return memory;
    }

    @Override
    public Schedule schedule() {
        return Schedule.LOOPS;
    }

    @Override
    public List<Pass> passes() {
        return List.of(new AttentionFusion(AttentionLauncher::suits), new GrowingConcatenations());
    }

    @Override
    public Unit newUnit() {
        return new CpuUnit(target, memory);
    }

    @Override
    public Stream newStream() {
        return new CpuStream(target, threads, memory);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Workers.release();
        }
    }
}
