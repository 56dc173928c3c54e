package dev.onward.formats.torch.evaluator;

import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Limit;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a program that outgrows the limit long before it is built that far. Which branches count is only known from
 * building them, so this watches the build, and now and then extends what it has seen to the whole program.
 */
final class Forecast {
    /** Most operators only compute sizes and flags, and take this much less time than an operation of the graph. */
    private static final int OPERATORS_OF_A_NODE = 8;
    /** The work between two forecasts, in such operators. It takes a fraction of a second. */
    private static final long SAMPLE = 16_000;

    private final Library library;
    private final Pickled.Instance module;
    private final Definition.Def method;
    private final GraphBuilder g;
    private final IdentityHashMap<Object, Long> visits = new IdentityHashMap<>();
    private final IdentityHashMap<List<Statement>, Long> planned = new IdentityHashMap<>();
    private final IdentityHashMap<Expression.Call, Definition.Def> callees = new IdentityHashMap<>();
    private long operators;
    private long due = SAMPLE;

    /** Refuses at once what is sure to be too large. */
    Forecast(Library library, Pickled.Instance module, Definition.Def method, GraphBuilder g) {
        this.library = library;
        this.module = module;
        this.method = method;
        this.g = g;
        Limit.NODES.require(g.limits(), (long) unrolled(), "the program, once it is unrolled,");
    }

    private double unrolled() {
        return new Unrolling(library, this, g.limits().nesting()).operators(method, module);
    }

    /** Notes that a branch, a loop or one of their blocks is being run. */
    void visit(Object part) {
        visits.merge(part, 1L, Long::sum);
    }

    /** Notes that a block is about to be written out so many times. */
    void plan(List<Statement> block, long times) {
        planned.merge(block, (long) Math.clamp(times, 0, Integer.MAX_VALUE), Long::sum);
    }

    void call(Expression.Call call, Definition.Def callee) {
        callees.put(call, callee);
    }

    void countOperator() {
        long work = ++operators + OPERATORS_OF_A_NODE * g.operations();
        if (work >= due) {
            due = work + work / 4 + SAMPLE;
            double all = unrolled();
            String what = "the program, once it is unrolled as it has been so far,";
            Limit.NODES.require(g.limits(), Math.round(all / operators * g.operations()), what);
            Limit.NODES.require(g.limits(), (long) all, what, OPERATORS_OF_A_NODE, "operators");
        }
    }

    long visits(Statement statement) {
        return visits.getOrDefault(statement, 0L);
    }

    /** How often a block has been written out, or is about to be. */
    long runs(List<Statement> block) {
        return Math.max(visits.getOrDefault(block, 0L), planned.getOrDefault(block, 0L));
    }

    Definition.@Nullable Def callee(Expression.Call call) {
        return callees.get(call);
    }
}
