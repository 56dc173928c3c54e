package dev.onward.formats.torch.values;

import dev.onward.Limits;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Inherited;
import dev.onward.ir.Limit;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.source.Guards;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** One build of a script: where its nodes go, what is known there, and its heap. */
public final class Context {
    /** A region that is being built. */
    record Open(GraphBuilder builder) {}

    private static final int PARTS_OF_A_NODE = 8;

    private final Heap heap = new Heap();
    private final Guards guards;
    private final int version;
    private final Deque<Open> regions = new ArrayDeque<>();
    private Inherited<Expr, Expr> facts = new Inherited<>();
    private long visits;

    /** Starts a build for a file of some operator version. */
    public Context(GraphBuilder g, Guards guards, int version) {
        this.guards = guards;
        this.version = version;
        regions.push(new Open(g));
    }

    public GraphBuilder g() {
        return regions.getFirst().builder;
    }

    public Limits limits() {
        return g().limits();
    }

    /** Counts a part of a nested value. Parts may be shared, so that a few lines make a value of any size. */
    public void visit(int depth, String what) {
        Limit.NESTING.require(limits(), depth, what);
        Limit.NODES.require(limits(), ++visits, what, PARTS_OF_A_NODE, "parts");
    }

    public Heap heap() {
        return heap;
    }

    public int version() {
        return version;
    }

    /** Whether values that were built in a region can be used here. */
    boolean sees(GraphBuilder region) {
        return regions.contains(new Open(region));
    }

    /** Builds into a nested region. What is learnt there is forgotten after it. */
    public <T> T inside(GraphBuilder region, Supplier<T> code) {
        Inherited<Expr, Expr> outer = facts;
        facts = outer.nested();
        regions.push(new Open(region));
        try {
            return code.get();
        } finally {
            regions.pop();
            facts = outer;
        }
    }

    /** Notes that a host value equals a literal from here on. */
    public void learn(Expr value, Expr literal) {
        facts.put(value, literal);
        if (value.type() == Scalar.BOOL) {
            facts.put(value.not(), literal.not());
        }
    }

    /** A host value, as a literal if it is known here. */
    public Expr known(Expr value) {
        return facts.getOrDefault(value, value);
    }

    /** An integer that decides structure. Each of its values has a graph of its own. */
    public long pin(Expr value) {
        return pin(value, OptionalLong.empty());
    }

    /** A condition that decides structure. */
    public boolean decide(Expr condition, boolean likely) {
        return pin(condition, OptionalLong.of(likely ? 1 : 0)) != 0;
    }

    private long pin(Expr value, OptionalLong guess) {
        if (!known(value).isLiteral()) {
            if (regions.size() > 1) {
                throw new NeedsValue(value);
            }
            learn(value, Expr.literal(value.type(), guards.assume(value, guess)));
        }
        return known(value).bits();
    }

    public Handle tensor(Val value) {
        return Handle.fresh(this, value);
    }

    public Items list(List<?> items) {
        return new Items(heap.slot(List.copyOf(items)));
    }

    public Dict dict(Map<Object, Object> entries) {
        return new Dict(heap.slot(new Dict.Entries(List.copyOf(entries.keySet()), entries)));
    }
}
