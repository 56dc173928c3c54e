package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Where the outputs of the file's nodes lie, for a model that is watched. Others keep nothing here. */
final class Layers {
    /** The same in every compilation of one graph, whatever the device and the passes make of it. */
    record Output(String origin, int number) {}

    private final Map<Val, Output> outputs = new HashMap<>();
    private final Set<Val> passedOn = new HashSet<>();
    private final Map<View, List<Output>> places = new ConcurrentHashMap<>();
    private boolean watched;

    void watch() {
        watched = true;
    }

    /** Numbers the values of a graph that is about to be compiled. */
    void number(Region graph) {
        if (watched) {
            outputs.clear();
            passedOn.clear();
            add(graph, "");
        }
    }

    /** Values inside one node's definition are left out: they may be scratch memory that is only partly written. */
    private void add(Region region, String owner) {
        for (Node node : region.nodes()) {
            node.inputs().forEach(input -> use(input, node.origin()));
            node.outputs().forEach(value -> outputs.put(value, new Output(node.origin(), outputs.size())));
            switch (node.op()) {
                case Op.If branch -> List.of(branch.then(), branch.otherwise()).forEach(arm -> add(arm, node.origin()));
                case Op.Loop loop -> add(loop.body(), node.origin());
                default -> {}
            }
        }
        region.results().forEach(result -> use(result, owner));
    }

    private void use(Val value, String user) {
        Output output = outputs.get(value);
        if (output != null && !output.origin.equals(user)) {
            passedOn.add(value);
        }
    }

    /** Notes where the values lie that the passes have left of a stretch. */
    void locate(Stretch stretch, Placement placement) {
        if (watched) {
            stretch.nodes().stream()
                    .flatMap(node -> node.outputs().stream())
                    .filter(value -> passedOn.contains(value) && value.element() != ElementType.STRING)
                    .forEach(value -> places.computeIfAbsent(placement.view(value), _ -> new ArrayList<>())
                            .add(Objects.requireNonNull(outputs.get(value))));
        }
    }

    List<Output> at(View view) {
        return places.getOrDefault(view, List.of());
    }
}
