package dev.onward.ops;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ir.Scalar.F32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Attention through a running matrix of key-value products. Tensors are [batch, heads, sequence, size], and queries may
 * have a multiple of the others' heads.
 *
 * @param decay the log of what the state keeps at each step; it broadcasts to the keys
 * @param rate for the delta rule, how far each step corrects what the state recalls; it broadcasts to the values
 */
public record LinearAttention(
        Val queries,
        Val keys,
        Val values,
        @Nullable Val decay,
        @Nullable Val rate) {
    /** The output, and the final state [batch, heads, key size, value size]. Each of its columns is a task. */
    public List<Val> run(GraphBuilder g, @Nullable Val past, @Nullable Double scale) {
        Dim size = keys.dim(3);
        Dim group = Operands.share(g, "the query heads", queries.dim(1), keys.dim(1));
        List<Dim> stateShape = List.of(keys.dim(0), keys.dim(1), size, values.dim(3));
        Operands.requireShape(g, "queries", queries, Indices.with(keys.shape(), 1, queries.dim(1)));
        Operands.requireShape(g, "values", values, Indices.with(keys.shape(), 3, values.dim(3)));
        Operands.requireShape(g, "a state", past, stateShape);
        Val kept = decay == null
                ? null
                : g.map(FLOAT32, decay.shape(), i -> decay.at(i).to(F32).exp());
        if (kept != null) {
            Broadcast.require(g, kept, keys.shape());
        }
        if (rate != null) {
            Broadcast.require(g, rate, values.shape());
        }
        Expr zero = Expr.of(F32, 0);
        Expr factor = Attentions.scale(scale, size).to(F32);
        List<Val> results = g.routine(Indices.without(stateShape, 2), (r, task) -> {
            var output = r.output(queries.element(), Indices.with(queries.shape(), 3, values.dim(3)));
            var state = r.output(
                    FLOAT32, stateShape, i -> past == null ? zero : past.at(i).to(F32));
            Function<Dim, List<Dim>> cell = d -> Indices.inserted(task, 2, d);
            Function<Function<Dim, Expr>, Expr> recall = vector -> {
                var sum = r.variable(zero);
                r.forEach(
                        size,
                        d -> sum.set(sum.get()
                                .add(state.get(cell.apply(d))
                                        .mul(vector.apply(d).to(F32)))));
                return sum.get();
            };
            r.forEach(keys.dim(2), step -> {
                Function<Dim, List<Dim>> now = d -> List.of(task.get(0), task.get(1), step, d);
                if (kept != null) {
                    r.forEach(
                            size,
                            d -> state.set(
                                    cell.apply(d),
                                    state.get(cell.apply(d)).mul(Broadcast.at(kept, now.apply(d), keys.shape()))));
                }
                List<Dim> own = now.apply(task.get(2));
                Expr value = values.at(own).to(F32);
                Expr written = rate == null
                        ? value
                        : value.sub(recall.apply(d -> keys.at(now.apply(d))))
                                .mul(Broadcast.at(rate, own, values.shape()).to(F32));
                r.forEach(
                        size,
                        d -> state.set(
                                cell.apply(d),
                                state.get(cell.apply(d))
                                        .add(keys.at(now.apply(d)).to(F32).mul(written))));
                r.forEach(group, member -> {
                    Dim head = task.get(1).times(group).plus(member);
                    Expr read = recall.apply(d -> queries.at(Indices.with(now.apply(d), 1, head)));
                    output.set(Indices.with(own, 1, head), read.mul(factor).to(queries.scalar()));
                });
            });
        });
        return List.of(results.get(0), Elementwise.cast(g, results.get(1), (past == null ? queries : past).element()));
    }
}
