package dev.onward.ops;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * NumPy's advanced indexing: integer tensors that broadcast together address some axes. Their shape takes the place of
 * those axes if these are adjacent, and comes first otherwise.
 *
 * @param axes in ascending order, one for each of the indices
 */
public record Selection(List<Integer> axes, List<Val> indices) {
    public Val read(GraphBuilder g, Val x) {
        if (axes.size() == 1) {
            return Gathers.gather(g, x, indices.getFirst(), axes.getFirst());
        }
        Val coordinates = coordinates(g);
        Val found = Gathers.slices(g, Shapes.transpose(g, x, addressedFirst(x)), coordinates, 0);
        return Shapes.transpose(g, found, inPlace(coordinates.rank() - 1, found.rank()));
    }

    /**
     * Writes values that broadcast to what {@link #read} would give.
     *
     * @param combine joins the present value with a new one; null replaces it
     */
    public Val write(GraphBuilder g, Val x, Val values, @Nullable BinaryOperator<Expr> combine) {
        Val coordinates = coordinates(g);
        List<Dim> batch = coordinates.shape().subList(0, coordinates.rank() - 1);
        List<Dim> leading = Indices.join(batch, Indices.without(x.shape(), axes));
        List<Integer> placed = inPlace(batch.size(), leading.size());
        List<Dim> shape = placed.stream().map(leading::get).toList();
        Broadcast.require(g, values, shape);
        Val updates = g.map(
                x.element(),
                leading,
                index -> Broadcast.at(values, placed.stream().map(index::get).toList(), shape));
        List<Integer> order = addressedFirst(x);
        Val written = Scatters.slices(g, Shapes.transpose(g, x, order), coordinates, updates, combine);
        return Shapes.transpose(
                g,
                written,
                Indices.range(0, x.rank()).stream().map(order::indexOf).toList());
    }

    private List<Integer> addressedFirst(Val x) {
        return Indices.join(axes, Indices.without(Indices.range(0, x.rank()), axes));
    }

    /** The order that moves the leading axes of the indices to their place in a result. */
    private List<Integer> inPlace(int batch, int rank) {
        int before = axes.getLast() - axes.getFirst() == axes.size() - 1 ? axes.getFirst() : 0;
        List<Integer> order = new ArrayList<>(Indices.range(batch, rank));
        order.addAll(before, Indices.range(0, batch));
        return order;
    }

    private Val coordinates(GraphBuilder g) {
        List<Dim> shape = indices.stream().map(Val::shape).reduce(List.of(), (a, b) -> Broadcast.shape(g, a, b));
        indices.forEach(index -> Gathers.requireIndices(g, index, List.of()));
        return g.map(
                ElementType.INT64,
                Tuples.appended(shape, Dim.of(indices.size())),
                at -> Tuples.pick(
                        at.getLast(),
                        indices.stream()
                                .map(index -> Broadcast.at(index, at.subList(0, shape.size()), shape)
                                        .to(I64))
                                .toList()));
    }
}
