package dev.onward.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.backend.Launch;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** Records work on a stream as a CUDA graph. */
final class Graphs {
    /** The mode of capture that lets other threads go on allocating and copying. */
    private static final int RELAXED = 2;

    private Graphs() {}

    /** An executable graph of what {@code work} queues, which the caller destroys. */
    static long capture(CudaStream stream, Runnable work) {
        Gpu gpu = stream.gpu();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment recorded = arena.allocate(JAVA_LONG);
            gpu.call("cuStreamBeginCapture_v2", stream.handle(), RELAXED);
            try {
                try {
                    work.run();
                } finally {
                    gpu.call("cuStreamEndCapture", stream.handle(), recorded.address());
                }
                return gpu.query("cuGraphInstantiateWithFlags", recorded.get(JAVA_LONG, 0), 0);
            } finally {
                if (recorded.get(JAVA_LONG, 0) != 0) {
                    gpu.call("cuGraphDestroy", recorded.get(JAVA_LONG, 0));
                }
            }
        }
    }

    /** Times launches between events. They are in one graph, so the device never waits for the host between them. */
    static long[] time(CudaStream stream, List<Launch> launches) {
        try (Stopwatch stopwatch = new Stopwatch(stream, launches.size() + 1)) {
            runOnce(stream, () -> {
                for (int i = 0; i < launches.size(); i++) {
                    stopwatch.mark(i);
                    launches.get(i).run();
                }
                stopwatch.mark(launches.size());
            });
            long[] nanos = new long[launches.size()];
            Arrays.setAll(nanos, stopwatch::nanosAfter);
            return nanos;
        }
    }

    private static void runOnce(CudaStream stream, Runnable work) {
        long graph = capture(stream, work);
        try {
            stream.gpu().call("cuGraphUpload", graph, stream.handle());
            stream.gpu().call("cuGraphLaunch", graph, stream.handle());
            stream.finish();
        } finally {
            stream.gpu().call("cuGraphExecDestroy", graph);
        }
    }
}
