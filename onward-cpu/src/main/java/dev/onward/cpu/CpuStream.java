package dev.onward.cpu;

import dev.onward.backend.HostStream;
import dev.onward.backend.Memory;
import dev.onward.kernel.Buffer;

/** One session's share of the CPU: its threads and its scratch memory. */
final class CpuStream extends HostStream {
    /** In simple instructions. Less than this takes about as long as handing it to another thread. */
    private static final long WORK_PER_THREAD = 20_000;

    final Target target;
    final Team team;
    private final int threads;
    private final Memory memory;
    private long scratch;
    private long scratchBytes;

    CpuStream(Target target, int threads, Memory memory) {
        this.target = target;
        this.threads = threads;
        this.memory = memory;
        this.team = new Team(threads);
    }

    /** How many threads so many simple instructions are worth. */
    int threadsFor(long work) {
        return Math.clamp(work / WORK_PER_THREAD, 1, threads);
    }

    /** Makes the scratch memory at least this large, which may move it. */
    void reserve(long bytes) {
        if (bytes > scratchBytes) {
            long larger = memory.allocate(bytes + Buffer.ALIGNMENT);
            close();
            scratch = larger;
            scratchBytes = bytes;
        }
    }

    long scratch() {
        return scratch;
    }

    @Override
    public void close() {
        if (scratchBytes > 0) {
            memory.free(scratch);
            scratchBytes = 0;
        }
    }
}
