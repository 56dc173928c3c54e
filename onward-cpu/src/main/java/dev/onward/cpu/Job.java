package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Launch;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.View;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A launch on the CPU: phases of tasks, each finished before the next starts, and the scratch memory that they use. */
final class Job implements Launch {
    /** With more simple instructions than this, waiting for the JIT compiler is quicker than running without it. */
    static final long WORTH_WAITING = 200_000;

    /** A small job that has run this often will probably run many more times. */
    private static final int RUNS_BEFORE_WARMING = 3;

    /** Above this, such a job waits too. Running it cold would keep the JIT compiler busy with the fallback code. */
    private static final long WORTH_WAITING_IN_THE_END = 2_000;

    private record Phase(int count, Tasks tasks) {}

    private final CpuStream stream;
    private final List<MicroKernel> kernels;
    private final List<Binding.Extent> extents = new ArrayList<>();
    private final List<Phase> phases = new ArrayList<>();
    private final List<MemorySegment> tables = new ArrayList<>();
    private final int threads;
    private long scratchBytes;
    private int runs;
    private boolean waits;

    /**
     * Waits until the micro-kernels are fast, if the work is large.
     *
     * @param constants what the tasks touch besides the views and the scratch memory
     * @param work roughly how many simple instructions it takes
     */
    Job(
            CpuStream stream,
            Binding binding,
            List<View> views,
            List<Binding.Extent> constants,
            List<MicroKernel> kernels,
            long work) {
        this.stream = stream;
        this.kernels = kernels;
        this.threads = stream.threadsFor(work);
        if (stream.target.checked()) {
            views.forEach(view -> extents.add(binding.extent(view)));
            extents.addAll(constants);
            extents.add(Native.ZEROS);
        }
        waits = work > WORTH_WAITING_IN_THE_END;
        if (work > WORTH_WAITING) {
            Warmer.await(kernels);
        }
    }

    int threads() {
        return threads;
    }

    /**
     * A table that lives at least as long as this.
     *
     * @param key determines the contents, if the stream's other jobs may share them
     */
    long table(@Nullable Object key, long bytes, LongConsumer fill) {
        MemorySegment table = stream.table(key, bytes, fill);
        tables.add(table);
        if (stream.target.checked()) {
            extents.add(Native.extent(table));
        }
        return table.address();
    }

    /** Memory that holds one value throughout, and may not be written. */
    long filled(long bytes, float value) {
        Binding.Extent extent = stream.filled(bytes, value);
        if (stream.target.checked()) {
            extents.add(extent);
        }
        return extent.start();
    }

    /** Scratch memory that all threads share. */
    Scratch shared(long bytes) {
        return reserve(bytes, 1);
    }

    /** Scratch memory of which each thread has its own. */
    Scratch perThread(long bytes) {
        return reserve(bytes, threads);
    }

    private Scratch reserve(long bytes, int copies) {
        long each = Native.pitch(bytes + Buffer.ALIGNMENT);
        Scratch scratch = new Scratch(stream, scratchBytes, copies == 1 ? 0 : each);
        scratchBytes += each * copies;
        stream.reserve(scratchBytes);
        return scratch;
    }

    /** A part of the stream's scratch memory, whose address holds only during one run. */
    record Scratch(CpuStream stream, long offset, long step) {
        long address(int thread) {
            return stream.scratch() + offset + thread * step;
        }
    }

    /** Adds a phase. */
    Job then(int count, Tasks tasks) {
        phases.add(new Phase(count, stream.target.checked() ? Bounds.within(this::allowed, tasks) : tasks));
        return this;
    }

    private List<Binding.Extent> allowed() {
        List<Binding.Extent> all = new ArrayList<>(extents);
        all.add(new Binding.Extent(stream.scratch(), stream.scratch() + scratchBytes));
        return all;
    }

    @Override
    public void run() {
        if (runs < RUNS_BEFORE_WARMING && ++runs == RUNS_BEFORE_WARMING) {
            Warmer.request(kernels);
        }
        if (waits && runs == RUNS_BEFORE_WARMING) {
            Warmer.await(kernels);
            waits = false;
        }
        for (int i = 0; i < phases.size(); i++) {
            stream.team.run(phases.get(i).count, threads, phases.get(i).tasks);
        }
    }
}
