package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.HostMemory;
import dev.onward.backend.HostStream;
import dev.onward.backend.Launch;
import dev.onward.backend.Memory;
import dev.onward.kernel.Buffer;
import dev.onward.threads.Pieces;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** One session's share of the CPU: its threads and its scratch memory. */
final class CpuStream extends HostStream {
    /** In simple instructions. Less than this takes about as long as handing it to another thread. */
    private static final long WORK_PER_THREAD = 20_000;

    /** The part of an input or output that a thread copies at a time. */
    private static final long COPY_BYTES = 128 << 10;

    private static final int REMEMBERED_TABLES = 256;

    private record Filled(float value, Binding.Extent extent) {}

    final Target target;
    final Team team;
    private final int threads;
    private final Memory memory;
    private final List<Filled> filled = new ArrayList<>();
    private final LinkedHashMap<Object, MemorySegment> tables = new LinkedHashMap<>(16, 0.75f, true);
    private long scratch;
    private long scratchBytes;

    CpuStream(Target target, int threads, Memory memory) {
        this.target = target;
        this.threads = threads;
        this.memory = memory;
        this.team = new Team(threads);
    }

    @Override
    public void upload(MemorySegment source, long address) {
        copy(source, HostMemory.at(address, source.byteSize()));
    }

    @Override
    public void download(long address, MemorySegment target) {
        copy(HostMemory.at(address, target.byteSize()), target);
    }

    private void copy(MemorySegment source, MemorySegment target) {
        long bytes = source.byteSize();
        if (bytes < 2 * COPY_BYTES || !Pieces.canShare(source) || !Pieces.canShare(target)) {
            target.copyFrom(source);
            return;
        }
        team.run(Math.toIntExact(Math.ceilDiv(bytes, COPY_BYTES)), threads, (piece, _) -> {
            long at = piece * COPY_BYTES;
            MemorySegment.copy(source, at, target, at, Math.min(COPY_BYTES, bytes - at));
        });
    }

    @Override
    public Launch sequence(List<Launch> launches) {
        Launch all = super.sequence(launches);
        return new Launch() {
            @Override
            public void run() {
                team.enter();
                try {
                    all.run();
                } finally {
                    team.leave();
                }
            }

            @Override
            public void close() {
                all.close();
            }
        };
    }

    /** How many threads so many simple instructions are worth. */
    int threadsFor(long work) {
        return Math.clamp(work / WORK_PER_THREAD, 1, threads);
    }

    /** Makes the scratch memory at least this large, which may move it. */
    void reserve(long bytes) {
        if (bytes > scratchBytes) {
            long larger = memory.allocate(bytes + Buffer.ALIGNMENT);
            freeScratch();
            scratch = larger;
            scratchBytes = bytes;
        }
    }

    /** At least so much memory that holds one value. It stays until this is closed, as launches keep its address. */
    Binding.Extent filled(long bytes, float value) {
        for (Filled known : filled) {
            if (known.value == value && known.extent.end() - known.extent.start() >= bytes) {
                return known.extent;
            }
        }
        long size = Long.highestOneBit(bytes + Buffer.ALIGNMENT) * 2;
        long address = memory.allocate(size);
        for (long at = 0; at < size; at += Float.BYTES) {
            Native.storeFloat(address + at, value);
        }
        filled.add(new Filled(value, new Binding.Extent(address, address + size)));
        return filled.getLast().extent;
    }

    /** A loop binds its launches again for each step, which is quick only if they find their tables here. */
    MemorySegment table(@Nullable Object key, long bytes, LongConsumer fill) {
        MemorySegment table = key == null ? null : tables.get(key);
        if (table == null) {
            table = Arena.ofAuto().allocate(bytes, Integer.BYTES);
            fill.accept(table.address());
            if (key != null && tables.put(key, table) == null && tables.size() > REMEMBERED_TABLES) {
                tables.pollFirstEntry();
            }
        }
        return table;
    }

    long scratch() {
        return scratch;
    }

    @Override
    public void close() {
        filled.forEach(known -> memory.free(known.extent.start()));
        filled.clear();
        freeScratch();
    }

    private void freeScratch() {
        if (scratchBytes > 0) {
            memory.free(scratch);
            scratchBytes = 0;
        }
    }
}
