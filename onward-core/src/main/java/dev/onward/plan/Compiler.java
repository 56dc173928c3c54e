package dev.onward.plan;

import dev.onward.backend.Allocations;
import dev.onward.backend.Backend;
import dev.onward.ir.Evaluator;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Val;
import dev.onward.passes.LoopStacking;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Cuts regions into segments at the nodes that the host runs, and notes where each value dies. */
final class Compiler {
    final Backend backend;
    final Evaluator evaluator;
    final boolean passes;
    final Layers layers = new Layers();
    /** Whether values of the 16-bit float types are to be stored in 32 bits. */
    final boolean widens;

    /** Weights are read from their files only while a plan is made, so it is asked when each is finished. */
    Runnable requireWeightsUnchanged = () -> {};

    Compiler(Backend backend, Evaluator evaluator, boolean passes, boolean widens) {
        this.backend = backend;
        this.evaluator = evaluator;
        this.passes = passes;
        this.widens = widens;
    }

    Plan compile(Region graph) {
        Plan plan = new Plan(backend.newUnit(), new Allocations(backend.memory()));
        try {
            layers.number(graph);
            plan.finish(block(graph, plan));
            requireWeightsUnchanged.run();
            return plan;
        } catch (RuntimeException | Error e) {
            plan.release();
            throw e;
        }
    }

    /** Works backwards, so that what is still needed is known at each step. */
    private Plan.Block block(Region given, Plan plan) {
        Region region = passes && backend.isWide() ? LoopStacking.apply(given, evaluator) : given;
        Set<Val> own = new HashSet<>(region.parameters());
        region.nodes().forEach(node -> own.addAll(node.outputs()));
        Set<Val> needed = new HashSet<>(region.results());
        upload(region.results(), plan);
        List<Plan.Step> steps = new ArrayList<>();
        List<Node> nodes = passes
                ? SharedResults.apply(HostReads.apply(withoutUnusedLists(region)), region.results())
                : withoutUnusedLists(region);
        for (int end = nodes.size(), start; end > 0; end = start) {
            start = end - 1;
            Plan.Task task;
            Set<Val> touched = new LinkedHashSet<>();
            if (nodes.get(start).op() instanceof Op.Control) {
                Node node = nodes.get(start);
                task = control(node, plan);
                touched.addAll(node.inputs());
                touched.addAll(node.outputs());
            } else {
                while (start > 0 && !(nodes.get(start - 1).op() instanceof Op.Control)) {
                    start--;
                }
                Segment segment = new SegmentCompiler(this, plan).compile(nodes.subList(start, end), needed);
                task = segment;
                touched.addAll(segment.imports().keySet());
            }
            touched.removeIf(value -> !own.contains(value) || !needed.add(value));
            steps.add(plan.newStep(task, List.copyOf(touched)));
        }
        List<Val> leftovers = new ArrayList<>(region.parameters());
        region.results().stream().filter(own::contains).forEach(leftovers::add);
        return new Plan.Block(region.parameters(), List.copyOf(steps.reversed()), region.results(), leftovers);
    }

    /** A list whose items were all used directly would still cut a segment in two. */
    private static List<Node> withoutUnusedLists(Region region) {
        Set<Val> used = new HashSet<>(region.results());
        region.nodes().forEach(node -> used.addAll(node.inputs()));
        return region.nodes().stream()
                .filter(node -> !(node.op() instanceof Op.ListOf) || used.contains(node.output()))
                .toList();
    }

    private Plan.Task control(Node node, Plan plan) {
        upload(node.inputs(), plan);
        return switch (node.op()) {
            case Op.If branch ->
                new Plan.Control(node, List.of(block(branch.then(), plan), block(branch.otherwise(), plan)));
            case Op.Loop loop -> new Plan.Control(node, List.of(block(loop.body(), plan)));
            case Op.Late _ -> new Plan.Deferred(node, plan.newCache());
            default -> new Plan.Control(node, List.of());
        };
    }

    private static void upload(List<Val> values, Plan plan) {
        values.stream().filter(Val::isConstant).forEach(plan::upload);
    }
}
