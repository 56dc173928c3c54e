package dev.onward.cli;

import dev.onward.Inspection;
import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.Model;
import dev.onward.PlanStep;
import dev.onward.Port;
import dev.onward.Profile;
import dev.onward.Value;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "inspect", description = "Describes a model, and the kernels that its nodes are fused into.")
final class InspectCommand extends InputsCommand {
    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private List<PlanStep> plan = List.of();

    @Override
    public Integer call() throws IOException {
        LoadOptions options = loadOptions();
        Path file = locate(location);
        Inspection inspection = Inspection.of(file, options.limits());
        if (!json) {
            print(inspection);
        }
        boolean hasInputs = !files.isEmpty() || !shapes.isEmpty();
        if (hasInputs ? !inspection.refused() : inspection.unsupported().isEmpty()) {
            try (Model model = Model.load(file, options)) {
                if (hasInputs) {
                    withInputs(model, file, inputs -> plan = steps(model, inputs));
                } else {
                    plan = model.plan();
                }
            }
        }
        if (json) {
            out().println(Json.of(report(inspection)));
        } else if (!plan.isEmpty()) {
            printPlan();
        } else if (!inspection.refused()) {
            out().printf("%nThe plan depends on the inputs. Give files for them, or --shape NAME=1x3x224x224.%n");
        }
        return 0;
    }

    private static List<PlanStep> steps(Model model, Map<String, Value> inputs) {
        return model.profile(1, inputs.values().toArray(Value[]::new)).spans().stream()
                .map(Profile.Span::step)
                .filter(step -> step.kind() != PlanStep.Kind.COPY)
                .toList();
    }

    private void print(Inspection inspection) {
        row("format", inspection.format());
        for (Method each : inspection.methods()) {
            if (inspection.methods().size() > 1) {
                row("method", each.name());
            }
            each.inputs().forEach(port -> row("input", port));
            each.outputs().forEach(port -> row("output", port));
        }
        if (!inspection.operators().isEmpty()) {
            row("parameters", counts(inspection.parameters()));
            row("operators", counts(inspection.operators()));
        }
        String names = String.join(", ", inspection.unsupported());
        String effect = inspection.refused() ? "" : " (a call fails only if it reaches one)";
        row("unsupported", names.isEmpty() ? "none" : names + effect);
    }

    /** The total, and then the parts, largest first. */
    private static <K> String counts(Map<K, Long> counts) {
        double total = counts.values().stream().mapToDouble(Long::doubleValue).sum();
        return counts.entrySet().stream()
                .sorted(Map.Entry.<K, Long>comparingByValue().reversed())
                .map(entry -> grouped(entry.getValue().doubleValue()) + " " + entry.getKey())
                .collect(Collectors.joining(", ", grouped(total) + (counts.isEmpty() ? "" : ": "), ""));
    }

    private static String grouped(double count) {
        return String.format(Locale.ROOT, "%,.0f", count);
    }

    private void printPlan() {
        long kernels = plan.stream()
                .filter(step -> step.kind() == PlanStep.Kind.COMPUTE)
                .count();
        row("kernels", grouped((double) kernels) + " on " + device);
        if (multiplyAdds() > 0) {
            row("multiply-adds", grouped(multiplyAdds()) + " in the products and convolutions of known size");
        }
        out().println();
        plan.forEach(step -> row(step.kind().toString(), PlanTable.line(step)));
    }

    private double multiplyAdds() {
        return plan.stream().mapToDouble(step -> (double) step.multiplyAdds()).sum();
    }

    private void row(String label, Object value) {
        out().printf("%-14s %s%n", label, value);
    }

    private Map<String, Object> report(Inspection inspection) {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put("format", inspection.format());
        inspection.methods().stream().filter(each -> each.name().equals(method)).forEach(called -> {
            report.put("inputs", ports(called.inputs()));
            report.put("outputs", ports(called.outputs()));
        });
        report.put("methods", inspection.methods().stream().map(Method::name).toList());
        report.put("parameters", inspection.parameters());
        report.put("operators", inspection.operators());
        report.put("unsupported", inspection.unsupported());
        report.put("multiply_adds", (long) multiplyAdds());
        report.put("plan", plan.stream().map(PlanTable::fields).toList());
        return report;
    }

    private static List<Map<String, String>> ports(List<Port> ports) {
        return ports.stream()
                .<Map<String, String>>map(
                        port -> new TreeMap<>(Map.of("name", port.name(), "type", port.description())))
                .toList();
    }
}
