package dev.onward.plan;

import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.backend.Unit;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Puts the nodes of a stretch in the order of their launches, joining the tuned kernels that a back end can. */
final class Grouping {
    /** Nodes that run as one launch. */
    static final class Group {
        private List<Node> nodes;
        private @Nullable Joint joint;
        private int position;

        private Group(Node node, int position) {
            this.nodes = List.of(node);
            this.position = position;
        }

        List<Node> nodes() {
            return nodes;
        }

        /** Null for a node on its own. */
        @Nullable
        Joint joint() {
            return joint;
        }
    }

    private final Stretch stretch;
    private final Unit unit;
    private final Function<Node, @Nullable Claim> claims;
    private final List<Group> groups = new ArrayList<>();
    private final Map<Val, Group> producers = new HashMap<>();
    private final Map<Val, Group> lastReaders = new HashMap<>();

    private Grouping(Stretch stretch, Unit unit, Function<Node, @Nullable Claim> claims) {
        this.stretch = stretch;
        this.unit = unit;
        this.claims = claims;
    }

    /** The groups in an order in which they can run. Only the nodes that have a claim are offered for joining. */
    static List<Group> of(Stretch stretch, Unit unit, Function<Node, @Nullable Claim> claims) {
        Grouping grouping = new Grouping(stretch, unit, claims);
        for (int position = 0; position < stretch.nodes().size(); position++) {
            grouping.add(stretch.nodes().get(position), position);
        }
        grouping.groups.sort(Comparator.comparingInt(group -> group.position));
        return grouping.groups;
    }

    /** Whether anything but these nodes needs a value. */
    static boolean isNeededOutside(Stretch stretch, List<Node> nodes, Val value) {
        return stretch.isExported(value) || !nodes.containsAll(stretch.users(value));
    }

    private void add(Node node, int position) {
        Group group = claims.apply(node) == null ? null : join(node, position);
        if (group == null) {
            group = new Group(node, position);
            groups.add(group);
        }
        for (Val output : node.outputs()) {
            producers.put(output, group);
        }
        if (claims.apply(node) != null) {
            lastReaders.put(node.inputs().getFirst(), group);
        }
    }

    /** Tries the group that last read the same input, and then those that the node reads from. */
    private @Nullable Group join(Node node, int position) {
        Set<@Nullable Group> neighbours = new LinkedHashSet<>();
        neighbours.add(lastReaders.get(node.inputs().getFirst()));
        node.inputs().reversed().forEach(input -> neighbours.add(producers.get(input)));
        for (Group group : neighbours) {
            if (group == null || claims.apply(group.nodes.getFirst()) == null) {
                continue;
            }
            boolean rises = canRise(node, group);
            List<Node> nodes = Indices.join(group.nodes, List.of(node));
            Joint joint = rises || canSink(group) ? unit.join(members(nodes)) : null;
            if (joint != null) {
                group.nodes = nodes;
                group.joint = joint;
                group.position = rises ? group.position : position;
                return group;
            }
        }
        return null;
    }

    private boolean canRise(Node node, Group group) {
        return node.inputs().stream()
                .map(producers::get)
                .allMatch(producer -> producer == null || producer.position <= group.position);
    }

    /** Whether no node that has its place already reads what the group makes. */
    private boolean canSink(Group group) {
        return group.nodes.stream()
                .flatMap(node -> node.outputs().stream())
                .flatMap(output -> stretch.users(output).stream())
                .allMatch(user -> group.nodes.contains(user) || !producers.containsKey(user.output()));
    }

    private List<Joint.Member> members(List<Node> nodes) {
        return nodes.stream()
                .map(node -> new Joint.Member(
                        Objects.requireNonNull(claims.apply(node)),
                        ((Op.Fused) node.op()).epilogue(),
                        node.output(),
                        isNeededOutside(stretch, nodes, node.output())))
                .toList();
    }
}
