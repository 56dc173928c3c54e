package dev.onward.backend;

import dev.onward.ir.Stop;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The stream of a back end that runs on the host, where all work is done by the time its call returns. */
public class HostStream implements Stream {
    @Override
    public void upload(MemorySegment source, long address) {
        HostMemory.INSTANCE.write(source, address);
    }

    @Override
    public void download(long address, MemorySegment target) {
        HostMemory.INSTANCE.read(address, target);
    }

    @Override
    public final void spread(long from, long to, long bytes, long rows, long pitch) {
        MemorySegment source = HostMemory.at(from, bytes * rows);
        MemorySegment target = HostMemory.at(to, pitch * (rows - 1) + bytes);
        for (long row = 0; row < rows; row++) {
            MemorySegment.copy(source, row * bytes, target, row * pitch, bytes);
        }
    }

    @Override
    public Launch sequence(List<Launch> launches) {
        Launch[] steps = launches.toArray(Launch[]::new);
        return new Launch() {
            @Override
            public void run() {
                for (Launch step : steps) {
                    Stop.check();
                    step.run();
                }
            }

            @Override
            public void close() {
                launches.forEach(Launch::close);
            }
        };
    }

    @Override
    public long[] time(List<Launch> launches) {
        long[] nanos = new long[launches.size()];
        for (int i = 0; i < nanos.length; i++) {
            Stop.check();
            long start = System.nanoTime();
            launches.get(i).run();
            nanos[i] = System.nanoTime() - start;
        }
        return nanos;
    }

    @Override
    public void finish() {}

    @Override
    public void close() {}
}
