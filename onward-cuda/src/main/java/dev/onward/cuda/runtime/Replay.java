package dev.onward.cuda.runtime;

import dev.onward.backend.Launch;
import dev.onward.cuda.driver.Gpu;
import java.util.List;

/** Launches kernels one by one at first, and as a CUDA graph once the same launches keep coming. */
final class Replay implements Launch {
    /** Recording costs several runs, and among many input sizes one often comes twice by chance. */
    private static final int RUNS_BEFORE_RECORDING = 2;

    private final CudaStream stream;
    private final Gpu gpu;
    private final List<KernelLaunch> kernels;
    /** Whether the first run has been queued already. */
    private boolean started;

    private int runs;
    private long graph;

    Replay(CudaStream stream, List<KernelLaunch> kernels, boolean started) {
        this.started = started;
        this.stream = stream;
        this.gpu = stream.gpu();
        this.kernels = kernels;
    }

    @Override
    public void run() {
        if (graph == 0 && runs >= RUNS_BEFORE_RECORDING && kernels.size() > 1) {
            graph = Graphs.capture(stream, () -> launchEach(stream, kernels));
        }
        if (graph == 0) {
            runs = Math.min(runs + 1, RUNS_BEFORE_RECORDING);
            if (!started) {
                launchEach(stream, kernels);
            }
            started = false;
        } else {
            gpu.call("cuGraphLaunch", graph, stream.handle());
        }
    }

    static void launchEach(CudaStream stream, List<KernelLaunch> kernels) {
        for (int i = 0; i < kernels.size(); i++) {
            kernels.get(i).runAfter(i);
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
