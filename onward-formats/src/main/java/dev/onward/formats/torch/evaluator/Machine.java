package dev.onward.formats.torch.evaluator;

import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Failure;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Text;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Limit;
import dev.onward.ir.NeedsStructure;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** Runs statements. Calls are inlined, and branches and loops go into the graph only where they have to. */
final class Machine {
    /** Most statements only fetch an attribute or count. */
    private static final int STATEMENTS_OF_A_NODE = 8;

    final Context context;
    final Library library;
    final Loader loader;
    final Forecast forecast;
    private final Expressions expressions;
    private int depth;
    private long steps;

    Machine(Context context, Library library, Map<StoredTensor, Val> weights, Forecast forecast) {
        this.forecast = forecast;
        this.context = context;
        this.library = library;
        this.loader = new Loader(this, weights);
        this.expressions = new Expressions(this);
    }

    Object evaluate(Expression expression, Scope scope) {
        return expressions.evaluate(expression, scope);
    }

    Object call(Definition.Def function, List<Object> arguments, Map<String, Object> keywords) {
        if (arguments.size() > function.parameters().size()) {
            throw new OnwardException(function.name() + " takes "
                    + function.parameters().size() + " arguments, but found " + arguments.size());
        }
        Scope scope = new Scope(context.heap());
        Iterator<Object> given = arguments.iterator();
        for (Definition.Parameter parameter : function.parameters()) {
            Object value = given.hasNext() ? given.next() : keywords.get(parameter.name());
            scope.slot(parameter.name()).set(value != null ? value : absent(parameter));
        }
        String caller = context.g().origin();
        List<Statement> body = function.body();
        if (!body.isEmpty() && body.getLast() instanceof Statement.Return(String place, Expression value)) {
            runAll(Indices.with(body, body.size() - 1, Statement.Assign.effect(place, value)), scope);
            context.g().origin(caller);
            return scope.slot("").get();
        }
        runAll(body, scope);
        return Values.NONE;
    }

    Object absent(Definition.Parameter parameter) {
        Expression absent = parameter.absent();
        if (absent == null) {
            throw new OnwardException("the argument '" + parameter.name() + "' is missing");
        }
        return evaluate(absent, new Scope(context.heap()));
    }

    Object callMethod(Object receiver, String name, List<Object> arguments) {
        Instance object = Values.as(Instance.class, receiver, "an object");
        Definition.Def method = library.classOf(object.className()).methods().get(name);
        if (method == null) {
            throw new OnwardException(object.className() + " has no method " + name);
        }
        return call(method, Indices.inserted(arguments, 0, object), Map.of());
    }

    /** Runs a block of a branch or a loop. */
    void run(List<Statement> block, Scope scope) {
        forecast.visit(block);
        runAll(block, scope);
    }

    /** Runs an expression as a statement of its own. */
    Object run(String place, Expression value, Scope scope) {
        runAll(List.of(Statement.Assign.effect(place, value)), scope);
        return scope.slot("").get();
    }

    private void runAll(List<Statement> statements, Scope scope) {
        try {
            Limit.NESTING.require(context.limits(), ++depth, context.g().origin());
            Limit.NODES.require(
                    context.limits(), ++steps, "the program, once it is unrolled,", STATEMENTS_OF_A_NODE, "statements");
            for (Statement statement : statements) {
                steps++;
                context.g().origin(statement.place());
                guarded(statement, scope);
            }
        } finally {
            depth--;
        }
    }

    private void guarded(Statement statement, Scope scope) {
        String problem;
        try {
            execute(statement, scope);
            return;
        } catch (Failure | Limit.Runaway e) {
            throw e;
        } catch (OnwardException e) {
            problem = String.valueOf(e.getMessage());
        } catch (NeedsStructure _) {
            problem = "the rank or the type of a tensor is not known before the model runs";
        } catch (ArithmeticException _) {
            problem = "a size or a number is out of range";
        } catch (IndexOutOfBoundsException | NoSuchElementException | IllegalArgumentException _) {
            problem = "the ranks and the lengths of the arguments do not fit together";
        }
        throw new Failure(statement.place(), Text.of(problem));
    }

    private void execute(Statement statement, Scope scope) {
        if (!(statement instanceof Statement.Assign)) {
            forecast.visit(statement);
        }
        switch (statement) {
            case Statement.Assign assign -> assign(assign.target(), evaluate(assign.value(), scope), scope);
            case Statement.If branch -> new Branch(this, branch, scope).run();
            case Statement.For loop -> new Loop(this, loop, loop.body(), scope).run();
            case Statement.While loop -> new Loop(this, loop, loop.body(), scope).run();
            case Statement.With with -> {
                Object manager = evaluate(with.manager(), scope);
                scope.slot(with.alias()).set(callMethod(manager, "__enter__", List.of()));
                run(with.body(), scope);
                callMethod(manager, "__exit__", Collections.nCopies(3, Values.NONE));
            }
            case Statement.Return _ -> throw new OnwardException("expected a return only at the end of a function");
        }
    }

    Expr condition(Expression condition, Scope scope) {
        return context.known(Values.number(context, evaluate(condition, scope)).to(Scalar.BOOL));
    }

    private void assign(Expression target, Object value, Scope scope) {
        switch (target) {
            case Expression.Name(String name) -> scope.slot(name).set(value);
            case Expression.Attribute(Expression owner, String name) ->
                Values.as(Instance.class, evaluate(owner, scope), "an object").set(context.heap(), name, value);
            case Expression.TupleOf(var targets) -> {
                List<Object> items = Values.items(context, value);
                if (items.size() != targets.size()) {
                    throw new OnwardException(
                            "expected " + targets.size() + " values to unpack, but found " + items.size());
                }
                for (int i = 0; i < items.size(); i++) {
                    assign(targets.get(i), items.get(i), scope);
                }
            }
            default -> throw new OnwardException("expected a variable or an attribute to assign to");
        }
    }

    /** Makes each call fail where a condition holds, for a reason that was found while its code was built. */
    void refuse(Expr condition, Failure failure, long outerSymbols) {
        Object[] parts = failure.text().parts().stream()
                .map(part -> part instanceof Dim size && !Packing.isOlder(size.symbols(), outerSymbols) ? "?" : part)
                .toArray();
        context.g().origin(failure.place());
        context.g().check(condition.not(), "%s".repeat(parts.length), parts);
        context.learn(condition, Expr.FALSE);
    }
}
