package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.HostStream;
import dev.onward.backend.Launch;
import java.util.List;
import dev.onward.kernel.View;

/** One session's share of the CPU. */
final class CpuStream extends HostStream {
    /** In simple instructions. Less than this takes about as long as handing it to another thread. */
    private static final long WORK_PER_THREAD = 20_000;

    private final Target target;
    private final int threads;
    private final Team team;

    CpuStream(Target target, int threads) {
        this.target = target;
        this.threads = threads;
        this.team = new Team(threads);
    }

    /** How many threads so many simple instructions are worth. */
    int threadsFor(long work) {
        return Math.clamp(work / WORK_PER_THREAD, 1, threads);
    }

    /** A launch of tasks that touch only the given views. */
    Launch launch(Binding binding, List<View> views, int count, int width, Tasks tasks) {
        Tasks checked = target.checked()
                ? Bounds.within(views.stream().map(binding::extent).toList(), tasks)
                : tasks;
        return () -> team.run(count, width, checked);
    }
}
