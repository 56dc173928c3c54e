package dev.onward.cpu;

import dev.onward.OnwardException;
import dev.onward.backend.Binding;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.kernel.Call;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.View;
import java.util.Arrays;
import java.util.List;

/** Runs a generated kernel, in batches of tasks. */
final class GeneratedLauncher implements Launcher {
    private static final CodeCache<Kernel, KernelWriter.Result> CLASSES = new CodeCache<>(KernelWriter::compile);

    /** Enough for threads that run at different speeds to finish together. */
    private static final int BATCHES_PER_THREAD = 8;

    /** In simple instructions. A call can be stopped only between batches. */
    private static final long LONGEST_BATCH = 50_000_000;

    private final Call call;
    private final KernelWriter.Result code;

    GeneratedLauncher(Call call, Target target) {
        this.call = call;
        this.code = CLASSES.get(call.kernel(), target);
        if (call.work().range().max() > Job.WORTH_WAITING) {
            Warmer.request(code.sweeps());
        }
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        List<View> buffers = call.buffers();
        int firstArgument = buffers.size() + Interchange.SCRATCH.size();
        long[] values = new long[firstArgument + call.arguments().size()];
        for (int i = 0; i < buffers.size(); i++) {
            values[i] = binding.address(buffers.get(i));
        }
        for (int i = firstArgument; i < values.length; i++) {
            values[i] = binding.value(call.arguments().get(i - firstArgument));
        }
        long tasks = binding.count(call.tasks());
        CpuStream cpu = (CpuStream) stream;
        long work = binding.size(call.work());
        int threads = cpu.threadsFor(work);
        int even = threads == 1 ? 1 : threads * BATCHES_PER_THREAD;
        int batches = (int) Math.min(tasks, Math.max(even, work / LONGEST_BATCH));
        MicroKernel[] sweeps = code.sweeps().toArray(MicroKernel[]::new);
        Job job = new Job(cpu, binding, buffers, List.of(), code.sweeps(), work);
        Job.Scratch scratch = job.perThread(Interchange.SCRATCH_BYTES);
        long[][] copies = new long[threads][];
        Arrays.setAll(copies, _ -> values.clone());
        return job.then(batches, (batch, thread) -> {
            Arrays.fill(copies[thread], buffers.size(), firstArgument, scratch.address(thread));
            try {
                code.compiled()
                        .run(
                                copies[thread],
                                (int) (tasks * batch / batches),
                                (int) (tasks * (batch + 1) / batches),
                                sweeps);
            } catch (KernelWriter.Failure failure) {
                throw new OnwardException(call.faults().get(failure.fault));
            }
        });
    }
}
