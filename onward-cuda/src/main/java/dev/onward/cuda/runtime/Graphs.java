package dev.onward.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.backend.Launch;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Records work on a stream as a CUDA graph. */
final class Graphs {
    /** The mode of capture that lets other threads go on allocating and copying. */
    private static final int RELAXED = 2;

    /** Makes the recording of an event a node of the graph, which can be timed. */
    private static final int EXTERNAL = 1;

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
        Gpu gpu = stream.gpu();
        List<Long> events = new ArrayList<>();
        try {
            while (events.size() <= launches.size()) {
                events.add(gpu.query("cuEventCreate", 0));
            }
            runOnce(stream, () -> {
                for (int i = 0; i < events.size(); i++) {
                    gpu.call("cuEventRecordWithFlags", events.get(i), stream.handle(), EXTERNAL);
                    if (i < launches.size()) {
                        launches.get(i).run();
                    }
                }
            });
            long[] nanos = new long[launches.size()];
            Arrays.setAll(nanos, i -> {
                int millis = (int) gpu.query("cuEventElapsedTime", events.get(i), events.get(i + 1));
                return Math.round(1e6 * Float.intBitsToFloat(millis));
            });
            return nanos;
        } finally {
            events.forEach(event -> gpu.call("cuEventDestroy_v2", event));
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
