package dev.onward.formats.torch.evaluator;

import dev.onward.Limits;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.ir.Limit;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the operators that a method is sure to run once its calls and short loops are written out. That takes no
 * longer than reading it, so a program that is far past the limit is refused before any of it is built.
 */
final class Unrolling {
    private final Library library;
    private final Limits limits;
    private final IdentityHashMap<Definition.Def, Map<Pickled.@Nullable Instance, Long>> counts =
            new IdentityHashMap<>();
    private int depth;

    private Unrolling(Library library, Limits limits) {
        this.library = library;
        this.limits = limits;
    }

    static void require(Library library, Pickled.Instance module, Definition.Def method, Limits limits) {
        new Unrolling(library, limits).ofCall(method, module);
    }

    private long ofCall(Definition.Def function, Pickled.@Nullable Instance self) {
        Map<Pickled.@Nullable Instance, Long> known = counts.computeIfAbsent(function, _ -> new HashMap<>());
        // A function that calls itself finds this zero.
        Long count = known.putIfAbsent(self, 0L);
        if (count == null) {
            Map<String, @Nullable Object> variables = new HashMap<>();
            function.parameters().stream().limit(1).forEach(first -> variables.put(first.name(), self));
            count = ofBlock(function.body(), variables);
            known.put(self, count);
        }
        return count;
    }

    private long ofBlock(List<Statement> statements, Map<String, @Nullable Object> variables) {
        long count = 0;
        for (Statement statement : statements) {
            count += switch (statement) {
                case Statement.Assign(var _, Expression target, Expression value) -> {
                    long own = of(value, variables);
                    variables.put(target.path(), saved(value, variables));
                    yield own;
                }
                case Statement.Return(var _, Expression value) -> of(value, variables);
                case Statement.For loop -> ofLoop(loop, variables);
                default -> 0;
            };
            Limit.NODES.require(limits, count, "the program, once it is unrolled,");
        }
        return count;
    }

    private long ofLoop(Statement.For loop, Map<String, @Nullable Object> variables) {
        return loop.count() instanceof Expression.Constant(Long times) && times > 0
                ? (times <= Loop.LONGEST_UNROLLED ? times : 1) * ofBlock(loop.body(), variables)
                : 0;
    }

    private long of(Expression expression, Map<String, @Nullable Object> variables) {
        if (!(expression instanceof Expression.Call(Expression function, var arguments, var _))
                || depth > limits.nesting()) {
            return 0;
        }
        depth++;
        long count = ofCallee(function, variables);
        for (Expression argument : arguments) {
            count += of(argument, variables);
        }
        depth--;
        return count;
    }

    private long ofCallee(Expression function, Map<String, @Nullable Object> variables) {
        if (function instanceof Expression.Attribute(Expression owner, String name)
                && saved(owner, variables) instanceof Pickled.Instance object
                && library.find(object.className()) instanceof Definition.ClassDef defined) {
            Definition.Def method = defined.methods().get(name);
            return method == null ? 0 : ofCall(method, object);
        }
        String path = function.path();
        return library.find(path) instanceof Definition.Def named
                ? ofCall(named, null)
                : path.startsWith("torch.") || path.startsWith("ops.") ? 1 : 0;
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
