package dev.onward.passes;

import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;

/**
 * Moves the pointwise work after a tuned kernel, such as an activation or a residual, into that kernel.
 *
 * @param accepts whether the kernel of a pattern can apply a function
 */
public record EpilogueFusion(BiPredicate<Pattern, Pointwise> accepts) implements Pass {
    private static final int MOST_NODES = 24;
    private static final int MOST_TENSORS = 2;

    @Override
    public Stretch apply(Stretch stretch) {
        Set<Val> absorbed = new HashSet<>();
        Map<Val, Node> replacements = new HashMap<>();
        List<Node> nodes = new ArrayList<>();
        IdentityHashMap<Node, Integer> positions = new IdentityHashMap<>();
        stretch.nodes().forEach(node -> positions.put(node, positions.size()));
        for (Node node : stretch.nodes()) {
            if (node.op() instanceof Op.Fused fused && !(fused.pattern() instanceof Pattern.Concat)) {
                Cone cone = new Cone(stretch, node, fused.pattern());
                // Only a reader of a member can join, so the other nodes are never looked at.
                TreeSet<Node> readers = new TreeSet<>(Comparator.comparing(positions::get));
                readers.addAll(stretch.users(node.output()));
                for (Node next; (next = readers.pollFirst()) != null; ) {
                    if (!absorbed.contains(next.output()) && cone.add(next)) {
                        readers.addAll(stretch.users(next.output()));
                        if (cone.isClosed(next)) {
                            cone.propose(next, accepts);
                        }
                    }
                }
                absorbed.addAll(cone.absorbed);
                // The kernel moves down to its last member, by which point any residual has been computed.
                replacements.put(cone.best.output(), cone.best);
            }
            if (replacements.containsKey(node.output()) || !absorbed.contains(node.output())) {
                nodes.add(replacements.getOrDefault(node.output(), node));
            }
        }
        return stretch.with(nodes);
    }

    /** The pointwise nodes that descend from one kernel's result, each as a function of that result. */
    private static final class Cone {
        private final Stretch stretch;
        private final Node root;
        private final Pattern pattern;
        private final int channelAxis;
        private final Symbol element = Symbol.variable();
        private final Map<Val, Expr> members = new LinkedHashMap<>();
        private final Map<Val, Symbol> others = new LinkedHashMap<>();
        private final Map<Val, Symbol> perChannel = new LinkedHashMap<>();
        private List<Val> absorbed = List.of();
        private Node best;

        Cone(Stretch stretch, Node root, Pattern pattern) {
            this.stretch = stretch;
            this.root = root;
            this.pattern = pattern;
            this.channelAxis = pattern.channelAxis(root.output().rank());
            this.best = root;
            members.put(root.output(), Expr.variable(Scalar.F32, element));
        }

        boolean add(Node node) {
            if (members.size() > MOST_NODES
                    || node.inputs().stream().noneMatch(members::containsKey)
                    || !(node.op() instanceof Op.Map map)
                    || !node.output().shape().equals(root.output().shape())
                    || PointwiseMaps.of(node, load -> isOperand(load, map)) == null) {
                return false;
            }
            members.put(
                    node.output(),
                    new Rewriter() {
                        @Override
                        protected Expr load(Term.Load load) {
                            return operand(node, map, load);
                        }
                    }.apply(map.body()));
            return true;
        }

        private boolean isOperand(Expr load, Op.Map map) {
            return PointwiseMaps.isAtOwnIndex(load, map) || PointwiseMaps.isPerChannel(load, map, channelAxis);
        }

        private Expr operand(Node node, Op.Map map, Term.Load load) {
            Expr member = members.get(load.tensor());
            if (member != null) {
                return member;
            }
            Expr value = load.tensor().at(load.index());
            if (!PointwiseMaps.isPerChannel(value, map, channelAxis)) {
                return Expr.variable(Scalar.F32, others.computeIfAbsent(load.tensor(), _ -> Symbol.variable()));
            }
            Val vector = PointwiseMaps.vector(stretch.builder(node), value, map, channelAxis);
            return Expr.variable(Scalar.F32, perChannel.computeIfAbsent(vector, _ -> Symbol.variable()));
        }

        /** Whether nothing outside needs any member but the last. */
        boolean isClosed(Node last) {
            return members.keySet().stream()
                    .allMatch(member -> member.equals(last.output())
                            || (!stretch.isExported(member)
                                    && stretch.users(member).stream()
                                            .allMatch(user -> members.containsKey(user.output()))));
        }

        void propose(Node last, BiPredicate<Pattern, Pointwise> accepts) {
            List<Symbol> parameters = new ArrayList<>(List.of(element));
            parameters.addAll(others.values());
            parameters.addAll(perChannel.values());
            Pointwise epilogue = new Pointwise(
                    parameters,
                    Objects.requireNonNull(members.get(last.output())),
                    List.copyOf(others.keySet()),
                    List.copyOf(perChannel.keySet()));
            // The kernel stores everything in one type, so a change of type has to stay outside it.
            boolean sameType = last.output().element() == root.output().element()
                    && others.keySet().stream()
                            .allMatch(other -> other.element() == root.output().element());
            if (sameType && others.size() <= MOST_TENSORS && accepts.test(pattern, epilogue)) {
                List<Val> inputs = new ArrayList<>(root.inputs());
                inputs.addAll(others.keySet());
                best = new Node(new Op.Fused(pattern, epilogue), inputs, last.outputs(), root.origin());
                absorbed = List.copyOf(members.keySet());
            }
        }
    }
}
