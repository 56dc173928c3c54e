package dev.onward.formats.torch.evaluator;

import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the operators that a method runs once its calls and short loops are written out, in no more time than reading
 * it takes. A block that may or may not run counts as often as it has run so far, and so at first not at all.
 */
final class Unrolling {
    /** Operators, with those apart that loops do not repeat: a branch that was seen once may be for the first pass. */
    private record Count(double repeated, double once) {
        static final Count NONE = new Count(0, 0);

        Count plus(Count other) {
            return new Count(repeated + other.repeated, once + other.once);
        }

        Count times(double runs) {
            return new Count(repeated * runs, once * Math.min(runs, 1));
        }

        double all() {
            return repeated + once;
        }
    }

    private final Library library;
    private final Forecast seen;
    private final int deepest;
    private final IdentityHashMap<Definition.Def, Map<Pickled.@Nullable Instance, Count>> counts =
            new IdentityHashMap<>();
    private int depth;

    Unrolling(Library library, Forecast seen, int deepest) {
        this.library = library;
        this.seen = seen;
        this.deepest = deepest;
    }

    double operators(Definition.Def method, Pickled.Instance module) {
        return ofCall(method, module).all();
    }

    private Count ofCall(Definition.Def function, Pickled.@Nullable Instance self) {
        Map<Pickled.@Nullable Instance, Count> known = counts.computeIfAbsent(function, _ -> new HashMap<>());
        // A function that calls itself finds this zero.
        Count count = known.putIfAbsent(self, Count.NONE);
        if (count == null) {
            Map<String, @Nullable Object> variables = new HashMap<>();
            function.parameters().stream().limit(1).forEach(first -> variables.put(first.name(), self));
            count = ofBlock(function.body(), 1, variables);
            known.put(self, count);
        }
        return count;
    }

    private Count ofBlock(List<Statement> statements, double runs, Map<String, @Nullable Object> variables) {
        if (runs == 0 || depth > 2 * deepest) {
            return Count.NONE;
        }
        depth++;
        Count count = Count.NONE;
        for (Statement statement : statements) {
            count = count.plus(of(statement, variables));
        }
        depth--;
        return count.times(runs);
    }

    private Count of(Statement statement, Map<String, @Nullable Object> variables) {
        return switch (statement) {
            case Statement.Assign(var _, Expression target, Expression value) -> {
                Count own = of(value, variables);
                variables.put(target.path(), saved(value, variables));
                yield own;
            }
            case Statement.Return(var _, Expression value) -> of(value, variables);
            case Statement.With with -> ofBlock(with.body(), 1, variables);
            case Statement.While loop -> ofBlock(loop.body(), runs(loop, loop.body()), variables);
            case Statement.For loop -> ofBlock(loop.body(), passes(loop), variables);
            case Statement.If branch -> {
                Count arms = ofBlock(branch.then(), runs(branch, branch.then()), variables)
                        .plus(ofBlock(branch.otherwise(), runs(branch, branch.otherwise()), variables));
                yield of(branch.condition(), variables).plus(seen.visits(branch) > 1 ? arms : new Count(0, arms.all()));
            }
        };
    }

    private double passes(Statement.For loop) {
        return seen.visits(loop) == 0 && loop.count() instanceof Expression.Constant(Long times)
                ? (times <= Loop.LONGEST_UNROLLED ? Math.max(times, 0) : 1)
                : runs(loop, loop.body());
    }

    private double runs(Statement statement, List<Statement> block) {
        long visits = seen.visits(statement);
        return visits == 0 ? 0 : (double) seen.runs(block) / visits;
    }

    private Count of(Expression expression, Map<String, @Nullable Object> variables) {
        if (depth > 2 * deepest) {
            return Count.NONE;
        }
        depth++;
        Count count = expression instanceof Expression.Call call ? ofCallee(call, variables) : Count.NONE;
        for (Expression part : expression.parts()) {
            count = count.plus(of(part, variables));
        }
        depth--;
        return count;
    }

    private Count ofCallee(Expression.Call call, Map<String, @Nullable Object> variables) {
        if (call.function() instanceof Expression.Attribute(Expression owner, String name)
                && saved(owner, variables) instanceof Pickled.Instance object
                && library.find(object.className()) instanceof Definition.ClassDef defined) {
            Definition.Def method = defined.methods().get(name);
            return method == null ? Count.NONE : ofCall(method, object);
        }
        String path = call.function().path();
        if (path.startsWith("torch.") || path.startsWith("ops.")) {
            return new Count(1, 0);
        }
        Definition.Def callee = library.find(path) instanceof Definition.Def named ? named : seen.callee(call);
        return callee == null ? Count.NONE : ofCall(callee, null);
    }

    /** The object of the file that a variable or an attribute stands for, if that is plain to see. */
    private static @Nullable Object saved(Expression expression, Map<String, @Nullable Object> variables) {
        return switch (expression) {
            case Expression.Name(String name) -> variables.get(name);
            case Expression.Attribute(Expression owner, String name)
            when saved(owner, variables) instanceof Pickled.Instance object
                    && object.state() instanceof Map<?, ?> attributes -> attributes.get(name);
            default -> null;
        };
    }
}
