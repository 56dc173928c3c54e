package dev.onward.plan;

import dev.onward.PlanStep;
import dev.onward.Profile;
import dev.onward.backend.Binding;
import dev.onward.backend.Launch;
import dev.onward.backend.Stream;
import dev.onward.ir.Dim;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.function.Supplier;

/** Times each step of a call. */
final class Profiler implements Observer {
    private final List<Profile.Span> spans = new ArrayList<>();

    List<Profile.Span> spans() {
        return spans;
    }

    @Override
    public void restart() {
        spans.clear();
    }

    @Override
    public void launch(Segment segment, SortedMap<Integer, Launch> launches, Binding binding, Stream stream) {
        long[] nanos = stream.time(List.copyOf(launches.values()));
        List<PlanStep> steps = Provenance.describe(segment, size -> Dim.of(binding.size(size)));
        int at = 0;
        for (int step : launches.keySet()) {
            spans.add(new Profile.Span(steps.get(step), nanos[at++], 1));
        }
    }

    @Override
    public <T> T around(PlanStep step, Stream stream, Supplier<T> action) {
        long start = System.nanoTime();
        T result = action.get();
        stream.finish();
        spans.add(new Profile.Span(step, System.nanoTime() - start, 1));
        return result;
    }
}
