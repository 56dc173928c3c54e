package dev.onward.plan;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Stop;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.Call;
import dev.onward.kernel.MapLowering;
import dev.onward.kernel.RoutineLowering;
import dev.onward.kernel.View;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Compiles one run of compute nodes and checks into launches. */
final class SegmentCompiler {
    private record Conversion(Val value, Layout layout) {}

    private final Compiler compiler;
    private final Plan plan;
    private final Optimiser optimiser;
    private final List<Segment.Step> steps = new ArrayList<>();
    private final Map<Conversion, View> converted = new HashMap<>();

    SegmentCompiler(Compiler compiler, Plan plan) {
        this.compiler = compiler;
        this.plan = plan;
        this.optimiser = new Optimiser(compiler, plan.unit());
    }

    /** Compiles whatever the values in {@code needed} depend on. */
    Segment compile(List<Node> nodes, Set<Val> needed) {
        Set<Val> exports = nodes.stream()
                .flatMap(node -> node.outputs().stream())
                .filter(needed::contains)
                .collect(Collectors.toSet());
        Stretch live = new Stretch(nodes, exports, compiler.evaluator);
        Stretch stretch = optimiser.optimise(live);
        Placement placement = new Placement(stretch, optimiser::claimOf, compiler.widens);
        Provenance provenance = new Provenance(live, stretch);
        for (Grouping.Group group : Grouping.of(stretch, plan.unit(), compiler.passes ? placement::claim : _ -> null)) {
            Stop.check();
            Node leader = group.nodes().getFirst();
            int first = steps.size();
            if (placement.claim(leader) == null) {
                compile(leader, placement);
            } else {
                steps.add(TunedSteps.of(
                        group, stretch, placement, (value, demand) -> inLayout(value, demand, leader, placement)));
            }
            provenance.add(group.nodes(), first, steps.size(), placement);
            for (Node node : group.nodes()) {
                for (Val output : node.outputs()) {
                    if (exports.contains(output)) {
                        copy(output, placement.exports().getOrDefault(output, placement.view(output)), node, placement);
                    }
                }
            }
        }
        Map<Val, View> imports = new LinkedHashMap<>();
        Map<Buffer, Long> constants = new HashMap<>();
        placement.imports().forEach((value, view) -> {
            if (value.isConstant()) {
                constants.put(view.buffer(), plan.upload(value).chunk.address);
            } else {
                imports.put(value, view);
            }
        });
        compiler.layers.locate(stretch, placement);
        return new Segment(
                guards(nodes, live),
                symbols(nodes, live),
                imports,
                constants,
                placement.exports(),
                steps,
                provenance.parts());
    }

    /** The checks, and between them each new shape, in the order in which the graph relies on them. */
    private static List<Segment.Guard> guards(List<Node> nodes, Stretch live) {
        List<Segment.Guard> guards = new ArrayList<>();
        Set<List<Dim>> seen = new HashSet<>();
        for (Node node : nodes) {
            if (node.op() instanceof Op.Check check) {
                guards.add(Segment.Guard.of(check, node.origin()));
            }
            for (Val output : node.outputs()) {
                boolean varies = !output.shape().stream().allMatch(Dim::isConstant);
                if (varies && live.producer(output) != null && seen.add(output.shape())) {
                    guards.add(Segment.Guard.of(output.shape(), node.origin()));
                }
            }
        }
        return guards;
    }

    /** The host symbols that anything in the segment depends on. */
    private static List<Symbol> symbols(List<Node> nodes, Stretch live) {
        List<Expr> expressions = new ArrayList<>();
        List<Dim> sizes = new ArrayList<>();
        for (Node node : nodes) {
            if (node.op() instanceof Op.Check check) {
                expressions.add(check.condition());
            }
        }
        for (Node node : live.nodes()) {
            node.inputs().forEach(value -> sizes.addAll(value.shape()));
            node.outputs().forEach(value -> sizes.addAll(value.shape()));
            if (node.op() instanceof Op.Routine routine) {
                expressions.addAll(routine.expressions());
                sizes.addAll(routine.tasks().extents());
            } else {
                expressions.add(((Op.Map) node.op()).body());
            }
        }
        Set<Symbol> symbols = new HashSet<>();
        expressions.forEach(expr -> symbols.addAll(expr.symbols()));
        sizes.forEach(size -> symbols.addAll(size.symbols()));
        return symbols.stream().filter(Symbol::isHost).toList();
    }

    private void compile(Node node, Placement placement) {
        switch ((Op.Compute) node.op()) {
            case Op.Map map -> {
                if (!placement.alias(map, node.output())) {
                    write(map, placement.view(node.output()), node, placement);
                }
            }
            case Op.Routine routine -> {
                List<View> outputs =
                        node.outputs().stream().map(placement::view).toList();
                routine.initial().forEach((output, map) -> write(map, outputs.get(output), node, placement));
                launch(RoutineLowering.lower(routine, outputs, placement::view, compiler.backend.schedule()), node);
            }
            case Op.Fused(Pattern.Concat concat, var _) -> {
                List<View> slices = placement.slices(concat, node.output());
                for (int i = 0; i < slices.size(); i++) {
                    copy(concat.parts().get(i), slices.get(i), node, placement);
                }
            }
            case Op.Fused _ -> throw new IllegalArgumentException(node.origin() + " has a tuned kernel");
        }
    }

    private View inLayout(Val value, Layout demand, Node user, Placement placement) {
        if (demand.isMetBy(placement.view(value))) {
            return placement.view(value);
        }
        return converted.computeIfAbsent(new Conversion(value, demand.anonymous()), _ -> {
            View view = demand.allocate(value.shape());
            copy(value, view, user, placement);
            return view;
        });
    }

    /** Puts a value into a view, unless that is where it lives. */
    private void copy(Val value, View target, Node node, Placement placement) {
        if (!target.equals(placement.view(value))) {
            Axes axes = Axes.over(value.shape());
            write(new Op.Map(axes, value.at(axes.index())), target, node, placement);
        }
    }

    private void write(Op.Map map, View target, Node node, Placement placement) {
        if (!map.axes().count().is(0)) {
            launch(MapLowering.lower(map, target, placement::view, compiler.backend.schedule()), node);
        }
    }

    private void launch(Call call, Node node) {
        steps.add(new Segment.Step(plan.unit().compile(call), call.tasks(), call.buffers(), node.origin(), Map.of()));
    }
}
