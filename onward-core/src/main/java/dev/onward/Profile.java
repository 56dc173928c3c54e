package dev.onward;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The steps of one call in order, each timed on its own. A step in a loop appears once for each iteration.
 *
 * @see Model#profile
 */
public record Profile(List<Span> spans) {
    /** A step, and the time that it took in so many runs together. */
    public record Span(PlanStep step, long nanos, int runs) {
        private Span plus(Span other) {
            return new Span(step, nanos + other.nanos, runs + other.runs);
        }
    }

    public Profile {
        spans = List.copyOf(spans);
    }

    /** For each step of calls that took the same steps, its median time. */
    static Profile median(List<List<Span>> calls) {
        List<Span> last = calls.getLast();
        List<List<Span>> alike =
                calls.stream().filter(call -> call.size() == last.size()).toList();
        return new Profile(IntStream.range(0, last.size())
                .mapToObj(at -> alike.stream()
                        .map(call -> call.get(at))
                        .sorted(Comparator.comparingLong(Span::nanos))
                        .toList()
                        .get(alike.size() / 2))
                .toList());
    }

    /** The time of all steps of a kind. */
    public long nanos(PlanStep.Kind kind) {
        return spans.stream()
                .filter(span -> span.step.kind() == kind)
                .mapToLong(Span::nanos)
                .sum();
    }

    /** The spans with equal steps joined, in the order of their first runs. */
    public List<Span> totals() {
        Map<PlanStep, Span> totals = new LinkedHashMap<>();
        spans.forEach(span -> totals.merge(span.step, span, Span::plus));
        return List.copyOf(totals.values());
    }
}
