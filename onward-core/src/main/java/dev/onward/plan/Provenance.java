package dev.onward.plan;

import dev.onward.PlanStep;
import dev.onward.ir.Dim;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import dev.onward.passes.Stretch;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds out which nodes of the model's file the kernels of a segment stand for, once the passes have fused them. */
final class Provenance {
    /**
     * What became of a node that the passes left.
     *
     * @param first the first of its steps; it has none if it is only a view
     * @param end the step after its last, which is its kernel; any others prepare for that
     * @param kernel what the kernel does, without sizes
     * @param multiplyAdds for each product in the kernel, the factors of their number
     */
    record Part(
            int first,
            int end,
            String origin,
            List<String> fused,
            String kernel,
            List<List<Dim>> multiplyAdds,
            List<View> outputs) {}

    private final Stretch before;
    private final Stretch after;
    private final Set<String> remaining;
    private final List<Part> parts = new ArrayList<>();

    Provenance(Stretch before, Stretch after) {
        this.before = before;
        this.after = after;
        this.remaining = after.nodes().stream().map(Node::origin).collect(Collectors.toSet());
    }

    List<Part> parts() {
        return parts;
    }

    /** Notes the steps that some nodes have just been compiled to. Several are joined in one kernel. */
    void add(List<Node> nodes, int first, int end, Placement placement) {
        Set<String> fused = new LinkedHashSet<>();
        List<String> kernels = new ArrayList<>();
        List<List<Dim>> multiplyAdds = new ArrayList<>();
        for (Node node : nodes) {
            Pattern pattern = node.op() instanceof Op.Fused tuned ? tuned.pattern() : null;
            fused.add(node.origin());
            fused.addAll(first == end ? List.of() : fusedInto(node));
            kernels.add(pattern != null ? describe(pattern) : node.op() instanceof Op.Map ? "map" : "routine");
            multiplyAdds.add(multiplyAdds(pattern, node.output()));
        }
        parts.add(new Part(
                first,
                end,
                nodes.getFirst().origin(),
                fused.stream().skip(1).toList(),
                String.join(" and ", kernels),
                multiplyAdds,
                nodes.stream()
                        .flatMap(node -> node.outputs().stream())
                        .filter(output -> nodes.size() == 1 || Grouping.isNeededOutside(after, nodes, output))
                        .map(placement::view)
                        .toList()));
    }

    /** Walks back through the graph as it was, to the values that are still stored. */
    private List<String> fusedInto(Node node) {
        Set<String> origins = new LinkedHashSet<>();
        Set<Val> seen = new HashSet<>(node.outputs());
        Deque<Val> open = new ArrayDeque<>(node.outputs());
        while (!open.isEmpty()) {
            Node source = before.producer(open.remove());
            if (source == null) {
                continue;
            }
            if (!remaining.contains(source.origin())) {
                origins.add(source.origin());
            } else if (!source.origin().equals(node.origin()) && !node.outputs().contains(source.output())) {
                continue;
            }
            source.inputs().stream()
                    .filter(input -> after.producer(input) == null && seen.add(input))
                    .forEach(open::add);
        }
        return List.copyOf(new ArrayList<>(origins).reversed());
    }

    private static String describe(Pattern pattern) {
        return switch (pattern) {
            case Pattern.Conv conv ->
                "Conv " + sizes(conv.window()) + " of " + conv.input().dim(1) + " channels"
                        + (conv.groups() == 1 ? "" : " in " + conv.groups() + " groups");
            case Pattern.MaxPool pool -> "MaxPool " + sizes(pool.window());
            case Pattern.MatMul product -> "MatMul of depth " + product.left().dim(-1);
            default -> pattern.getClass().getSimpleName();
        };
    }

    private static String sizes(Window window) {
        int stride = window.axes().stream().mapToInt(Window.Axis::stride).max().orElse(1);
        return window.sizes().stream().map(Dim::toString).collect(Collectors.joining("x"))
                + (stride == 1 ? "" : "/" + stride);
    }

    private static List<Dim> multiplyAdds(@Nullable Pattern pattern, Val output) {
        List<Dim> factors = new ArrayList<>(output.shape());
        switch (pattern) {
            case Pattern.Conv conv -> factors.addAll(Indices.from(conv.weights().shape(), 1));
            case Pattern.MatMul product -> factors.add(product.left().dim(-1));
            case Pattern.Attention attention -> {
                factors.add(factors.removeLast().plus(attention.keys().dim(-1)));
                factors.add(attention.keys().dim(-2));
            }
            case null, default -> factors.clear();
        }
        return List.copyOf(factors);
    }

    /** A description of a node that the host runs. */
    static PlanStep describe(Node node) {
        return new PlanStep(
                PlanStep.Kind.HOST, node.origin(), node.op().getClass().getSimpleName());
    }

    /** A description of each step of a segment. A size is shown as it is, if {@code sizes} leaves it open. */
    static List<PlanStep> describe(Segment segment, UnaryOperator<Dim> sizes) {
        List<PlanStep> steps = new ArrayList<>();
        segment.steps().forEach(step -> steps.add(new PlanStep(PlanStep.Kind.COMPUTE, step.origin(), "copy")));
        for (Part part : segment.parts()) {
            if (part.first < part.end) {
                steps.set(part.end - 1, describe(part, sizes));
            }
        }
        return steps;
    }

    private static PlanStep describe(Part part, UnaryOperator<Dim> sizes) {
        String written = part.outputs.stream()
                .map(view ->
                        view.type() + view.shape().stream().map(sizes).toList().toString())
                .collect(Collectors.joining(", "));
        double multiplyAdds = part.multiplyAdds.stream()
                .mapToDouble(factors -> factors.stream()
                        .map(sizes)
                        .mapToDouble(size -> size.isConstant() ? size.value() : 0)
                        .reduce((a, b) -> a * b)
                        .orElse(0))
                .sum();
        return new PlanStep(
                PlanStep.Kind.COMPUTE, part.origin, part.fused, part.kernel + " to " + written, (long) multiplyAdds);
    }
}
