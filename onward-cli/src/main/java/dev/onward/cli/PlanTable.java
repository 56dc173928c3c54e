package dev.onward.cli;

import dev.onward.PlanStep;
import dev.onward.Profile;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Shows the steps of a plan, as text or as the items of a JSON report. */
final class PlanTable {
    private static final int MOST_FUSED = 4;

    private PlanTable() {}

    /** What a step does, and for which nodes. */
    static String line(PlanStep step) {
        return step.work() + "  " + nodes(step.node(), step.fused());
    }

    static String nodes(String node, List<String> fused) {
        String shown = String.join(", ", fused.subList(0, Math.min(fused.size(), MOST_FUSED)));
        return node
                + (fused.isEmpty() ? "" : " with " + shown)
                + (fused.size() > MOST_FUSED ? " and " + (fused.size() - MOST_FUSED) + " more" : "");
    }

    static Map<String, Object> fields(PlanStep step) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("kind", step.kind().toString());
        fields.put("node", step.node());
        fields.put("fused", step.fused());
        fields.put("work", step.work());
        fields.put("multiply_adds", step.multiplyAdds());
        return fields;
    }

    static Map<String, Object> fields(Profile.Span span) {
        Map<String, Object> fields = fields(span.step());
        fields.put("runs", span.runs());
        fields.put("ms", span.nanos() / 1e6);
        return fields;
    }

    static void print(PrintWriter out, Profile profile) {
        long total = profile.spans().stream().mapToLong(Profile.Span::nanos).sum();
        out.printf("%n%9s %6s %5s %8s  %s%n", "ms", "share", "runs", "GFLOP/s", "step");
        for (Profile.Span span : profile.totals()) {
            double operations = 2.0 * span.step().multiplyAdds() * span.runs();
            out.printf(
                    Locale.ROOT,
                    "%9.4f %5.1f%% %5d %8s  %s%n",
                    span.nanos() / 1e6,
                    100.0 * span.nanos() / Math.max(1, total),
                    span.runs(),
                    operations == 0 ? "" : Math.round(operations / Math.max(1, span.nanos())),
                    line(span.step()));
        }
    }
}
