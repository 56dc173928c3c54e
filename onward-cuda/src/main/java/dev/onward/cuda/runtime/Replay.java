package dev.onward.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.backend.Launch;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Launches kernels one by one the first time, and as a CUDA graph once the same launches come again. */
final class Replay implements Launch {
    /** The mode of capture that lets other threads go on allocating and copying. */
    private static final int RELAXED = 2;

    private final CudaStream stream;
    private final Gpu gpu;
    private final List<KernelLaunch> kernels;
    private boolean seen;
    private long graph;

    Replay(CudaStream stream, List<KernelLaunch> kernels) {
        this.stream = stream;
        this.gpu = stream.gpu();
        this.kernels = kernels;
    }

    @Override
    public void run() {
        if (graph == 0 && seen && kernels.size() > 1) {
            graph = capture();
        }
        seen = true;
        if (graph == 0) {
            launchEach();
        } else {
            gpu.call("cuGraphLaunch", graph, stream.handle());
        }
    }

    private void launchEach() {
        for (int i = 0; i < kernels.size(); i++) {
            kernels.get(i).run(i > 0 && gpu.chip().overlapsLaunches());
        }
    }

    private long capture() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment recorded = arena.allocate(JAVA_LONG);
            gpu.call("cuStreamBeginCapture_v2", stream.handle(), RELAXED);
            try {
                launchEach();
            } finally {
                gpu.call("cuStreamEndCapture", stream.handle(), recorded.address());
            }
            try {
                return gpu.query("cuGraphInstantiateWithFlags", recorded.get(JAVA_LONG, 0), 0);
            } finally {
                gpu.call("cuGraphDestroy", recorded.get(JAVA_LONG, 0));
            }
        }
    }

    @Override
    public void close() {
        if (graph != 0) {
            gpu.call("cuGraphExecDestroy", graph);
            graph = 0;
        }
    }
}
