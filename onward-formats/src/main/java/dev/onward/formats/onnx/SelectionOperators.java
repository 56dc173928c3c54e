package dev.onward.formats.onnx;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.F32;

import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Compactions;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Prefixes;
import dev.onward.ops.Scatters;
import dev.onward.ops.Shapes;
import dev.onward.ops.Sorts;
import dev.onward.ops.Suppression;
import dev.onward.ops.Texts;
import dev.onward.ops.Uniques;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Scatters, running folds, sorts, and selections whose size depends on the data. */
final class SelectionOperators {
    private SelectionOperators() {}

    static void register(Operators ops) {
        ops.add("Scatter", 9, SelectionOperators::scatterElements);
        ops.add("ScatterElements", 11, SelectionOperators::scatterElements);
        ops.add("ScatterND", 11, n -> Scatters.slices(n.g(), n.input(0), n.input(1), n.input(2), reduction(n)));
        ops.add("TensorScatter", 24, SelectionOperators::tensorScatter);
        ops.add("MaxUnpool", 9, SelectionOperators::maxUnpool);
        ops.add("CumSum", 11, n -> cumulative(n, Prefixes.Monoid::sum));
        ops.add("CumProd", 26, n -> cumulative(n, Prefixes.Monoid::product));
        ops.addMany("TopK", 1, n -> top(n, Dim.of(n.integer("k"))));
        ops.addMany("TopK", 10, n -> top(n, Dim.of(n.g().readScalar(n.input(1)))));
        ops.addMany("Unique", 11, SelectionOperators::unique);
        ops.add("NonZero", 9, n -> Compactions.nonZero(n.g(), n.input(0)));
        ops.add("Compress", 9, n -> Compactions.compress(n.g(), alongAxis(n), n.input(1), axis(n)));
        ops.add("NonMaxSuppression", 10, SelectionOperators::suppress);
    }

    private static int axis(NodeContext n) {
        return n.has("axis") ? n.input(0).axis(n.integer("axis")) : 0;
    }

    /** The first input, which is flattened where the node names no axis. */
    private static Val alongAxis(NodeContext n) {
        return n.has("axis") ? n.input(0) : flat(n, n.input(0));
    }

    private static Val flat(NodeContext n, Val x) {
        return Shapes.reshape(n.g(), x, List.of(x.count()));
    }

    private static @Nullable BinaryOperator<Expr> reduction(NodeContext n) {
        String reduction = n.choice("reduction", "none", "add", "mul", "max", "min");
        if (n.input(0).element() == STRING && !reduction.equals("none")) {
            throw new OnwardException("expected numbers to reduce, but found strings");
        }
        boolean logical = n.input(0).element() == BOOL;
        return switch (reduction) {
            case "add" -> logical ? Expr::or : Expr::add;
            case "mul" -> logical ? Expr::and : Expr::mul;
            case "max" -> logical ? Expr::or : Expr::max;
            case "min" -> logical ? Expr::and : Expr::min;
            default -> null;
        };
    }

    private static Val scatterElements(NodeContext n) {
        return Scatters.elements(
                n.g(), n.input(0), n.input(1), n.input(2), n.input(0).axis(n.integer("axis", 0)), reduction(n));
    }

    private static Val tensorScatter(NodeContext n) {
        boolean circular = n.choice("mode", "linear", "circular").equals("circular");
        return Scatters.stretch(
                n.g(), n.input(0), n.input(1), n.optional(2), n.input(0).axis(n.integer("axis", -2)), circular);
    }

    /** The indices address the shape that the window implies, which a larger output shape only pads. */
    private static Val maxUnpool(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        int axes = x.rank() - 2;
        long[] sizes = n.integers("kernel_shape", axes, 1);
        long[] strides = n.integers("strides", axes, 1);
        long[] pads = n.integers("pads", 2 * axes, 0);
        List<Dim> implied = new ArrayList<>(x.shape().subList(0, 2));
        for (int axis = 0; axis < axes; axis++) {
            implied.add(x.dim(axis + 2)
                    .minus(1)
                    .times(strides[axis])
                    .plus(sizes[axis])
                    .minus(pads[axis])
                    .minus(pads[axes + axis])
                    .max(0));
        }
        List<Dim> shape = n.hasInput(2) ? Extents.sizes(g, g.readDims(n.input(2))) : implied;
        g.check(
                Expr.of(shape.size() == x.rank())
                        .and(Indices.inside(
                                implied,
                                shape.stream().map(size -> size.plus(1)).toList())),
                "expected an output shape of at least %s, but found %s",
                implied,
                shape);
        Expr zero = Expr.of(x.scalar(), 0);
        Val zeros = g.map(x.element(), List.of(Dim.product(implied)), _ -> zero);
        Val placed = Scatters.elements(g, zeros, flat(n, n.input(1)), flat(n, x), 0, null);
        return g.map(
                x.element(),
                shape,
                index -> Expr.when(
                        Indices.inside(index, implied), () -> placed.at(Axes.flatten(index, implied)), () -> zero));
    }

    private static Val cumulative(NodeContext n, Function<Scalar, Prefixes.Monoid> monoid) {
        Val x = n.input(0);
        int axis = x.axis(n.g().fixed(Dim.of(n.g().readScalar(n.input(1)))));
        return Prefixes.cumulative(
                n.g(), x, axis, monoid.apply(x.scalar()), n.flag("exclusive", false), n.flag("reverse", false));
    }

    private static List<Val> top(NodeContext n, Dim count) {
        Val x = n.input(0);
        Sorts.Top top = Sorts.top(n.g(), x, x.axis(n.integer("axis", -1)), count, n.flag("largest", true));
        return List.of(top.values(), top.positions());
    }

    private static List<Val> unique(NodeContext n) {
        Val x = alongAxis(n);
        Uniques found =
                Uniques.of(n.g(), x.element() == STRING ? Texts.ranks(n.g(), x) : x, axis(n), n.flag("sorted", true));
        return List.of(
                Compactions.select(n.g(), x, axis(n), found.first()), found.first(), found.inverse(), found.counts());
    }

    private static Val suppress(NodeContext n) {
        GraphBuilder g = n.g();
        var limits = new Suppression.Limits(
                n.hasInput(2) ? Dim.of(g.readScalar(n.input(2))) : Dim.ZERO,
                n.hasInput(3) ? Operands.only(g, "the overlap threshold", n.input(3)) : Expr.of(F32, 0),
                n.hasInput(4) ? Operands.only(g, "the score threshold", n.input(4)) : null);
        return Suppression.select(g, n.input(0), n.input(1), n.flag("center_point_box", false), limits);
    }
}
