package dev.onward.formats.onnx;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Pools;
import dev.onward.ops.Reductions;
import dev.onward.ops.Shapes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Windows;
import java.util.List;
import java.util.function.UnaryOperator;

/** Matrix products, convolutions and pools. */
final class LayerOperators {
    private LayerOperators() {}

    static void register(Operators ops) {
        ops.add("MatMul", 1, n -> MatMuls.matmul(n.g(), n.input(0), n.input(1)));
        ops.add("Gemm", 1, LayerOperators::gemm);
        ops.add("Conv", 1, LayerOperators::conv);
        ops.add("ConvTranspose", 1, LayerOperators::convTranspose);
        ops.addMany("MaxPool", 1, LayerOperators::maxPool);
        ops.add("AveragePool", 1, LayerOperators::averagePool);
        ops.add("LpPool", 1, n -> Pools.norm(n.g(), n.input(0), poolWindow(n), power(n)));
        ops.add("GlobalMaxPool", 1, n -> Reductions.max(Pools.global(n.g(), n.input(0)), n.input(0)));
        ops.add("GlobalAveragePool", 1, n -> Reductions.mean(Pools.global(n.g(), n.input(0)), n.input(0)));
        ops.add("GlobalLpPool", 1, n -> Reductions.norm(Pools.global(n.g(), n.input(0)), n.input(0), power(n)));
    }

    private static Val gemm(NodeContext n) {

        return MatMuls.scaled(
                n.g(),
                matrix(n, 0, "transA"),
                matrix(n, 1, "transB"),
                n.real("alpha", 1),
                n.optional(2),
                n.real("beta", 1));
    }

    private static Val matrix(NodeContext n, int position, String transposed) {
        Val x = n.input(position, 2);
        return n.flag(transposed, false) ? Shapes.transpose(n.g(), x, List.of(1, 0)) : x;
    }

    private static Val conv(NodeContext n) {
        Window window = WindowAttributes.ofFilter(n, n.input(0), n.input(1));
        return Convolutions.conv(n.g(), n.input(0), n.input(1), n.optional(2), window, n.positive("group", 1));
    }

    private static Val convTranspose(NodeContext n) {
        Window window = WindowAttributes.ofTransposedFilter(n, n.input(0), n.input(1));
        return TransposedConvolutions.apply(
                n.g(), n.input(0), n.input(1), n.optional(2), window, n.positive("group", 1));
    }

    private static Window poolWindow(NodeContext n) {
        Window window = WindowAttributes.ofPool(n, n.input(0));
        return WindowAttributes.roundsUp(n) ? Windows.roundingUp(window) : window;
    }

    private static List<Val> maxPool(NodeContext n) {
        Val x = n.input(0);
        Window window = poolWindow(n);
        Val maxima = Pools.max(n.g(), x, window);
        if (!n.wants(1)) {
            return List.of(maxima);
        }
        UnaryOperator<List<Dim>> order = n.flag("storage_order", false)
                ? items ->
                        Indices.join(items.subList(0, 2), Indices.from(items, 2).reversed())
                : items -> items;
        return List.of(
                maxima, Pools.argMax(n.g(), x, window, at -> Axes.flatten(order.apply(at), order.apply(x.shape()))));
    }

    private static Val averagePool(NodeContext n) {
        Window window = WindowAttributes.ofPool(n, n.input(0));
        return Pools.average(
                n.g(), n.input(0), window, WindowAttributes.roundsUp(n), n.flag("count_include_pad", false));
    }

    private static double power(NodeContext n) {
        return n.opset() < 2 ? n.real("p", 2) : n.positive("p", 2);
    }
}
