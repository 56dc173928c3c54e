package dev.onward.plan;

import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Lets the host compute the integers that it would otherwise launch a kernel for and read back, where they follow from
 * tensors that are finished already. A loop that reads the corners of each box then waits for the device once in all,
 * and its body is no longer cut at every corner.
 */
final class HostReads {
    private static final int MOST_LOADS = 64;
    private static final int LARGEST_INLINED = 32;

    private final List<Node> ordered = new ArrayList<>();
    private final Map<Val, Op.Map> maps = new HashMap<>();
    /** The nodes since the last that the host runs. */
    private final List<Node> pending = new ArrayList<>();

    private final Set<Val> unfinished = new HashSet<>();

    private HostReads() {}

    /** The nodes of a region, with such reads replaced and moved ahead of the launches before them. */
    static List<Node> apply(List<Node> nodes) {
        HostReads reads = new HostReads();
        nodes.forEach(reads::add);
        reads.ordered.addAll(reads.pending);
        return reads.ordered;
    }

    private void add(Node node) {
        if (node.op() instanceof Op.Read read && derive(node, read)) {
            return;
        }
        pending.add(node);
        unfinished.addAll(node.outputs());
        if (node.op() instanceof Op.Map map && isExact(map)) {
            maps.put(node.output(), map);
        } else if (node.op() instanceof Op.Control) {
            ordered.addAll(pending);
            pending.clear();
            unfinished.clear();
        }
    }

    /** Floats stay on the device, whose functions may round otherwise than the host's. */
    private static boolean isExact(Op.Map map) {
        return !map.body().hasFold()
                && !map.body().canFail()
                && Walker.parts(map.body()).stream()
                        .noneMatch(part -> part.type().isFloat());
    }

    private boolean derive(Node node, Op.Read read) {
        Val tensor = node.inputs().getFirst();
        if (!maps.containsKey(tensor) || !tensor.count().is(read.elements().size())) {
            return false;
        }
        Inliner inliner = new Inliner(node.origin());
        List<Expr> values = new ArrayList<>();
        for (int i = 0; i < read.elements().size(); i++) {
            values.add(inliner.apply(tensor.flat(Dim.of(i))));
        }
        if (inliner.failed) {
            return false;
        }
        ordered.addAll(inliner.peeks);
        ordered.add(new Node(new Op.Derive(read.elements(), values), List.of(), List.of(), node.origin()));
        return true;
    }

    private final class Inliner extends Rewriter {
        final List<Node> peeks = new ArrayList<>();
        boolean failed;

        private final String origin;
        private int loads;

        Inliner(String origin) {
            this.origin = origin;
        }

        @Override
        protected Expr load(Term.Load load) {
            Val tensor = load.tensor();
            // A large tensor that is finished is fetched once, and then serves many reads.
            Op.Map map = unfinished.contains(tensor) || tensor.count().isAtMost(Dim.of(LARGEST_INLINED))
                    ? maps.get(tensor)
                    : null;
            failed |= ++loads > MOST_LOADS || (map == null && unfinished.contains(tensor));
            if (failed) {
                return Expr.literal(tensor.scalar(), 0);
            }
            if (map != null) {
                return apply(Codecs.unstored(tensor.element(), map.at(load.index())));
            }
            Symbol element = Symbol.hostValue("?");
            peeks.add(new Node(new Op.Peek(element, applyDims(load.index())), List.of(tensor), List.of(), origin));
            return Op.Read.valueOf(element, tensor.scalar());
        }
    }
}
