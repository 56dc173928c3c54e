package dev.onward.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import java.util.List;
import org.junit.jupiter.api.Test;

class RectifiedTest {
    private static Val input(long... shape) {
        return Val.of(new Type.Array(ElementType.FLOAT32, Dim.list(shape)));
    }

    @Test
    void zerosAreExpectedOnlyWhereTheyAreCommon() {
        GraphBuilder g = new GraphBuilder((_, _) -> {
            throw new AssertionError("nothing is constant");
        });
        Val x = input(1, 8, 9, 9);
        Val summary = input(1, 8, 1, 1);
        Val relu = Elementwise.unary(g, x, Activations::relu);
        Val clip = Elementwise.unary(g, x, value -> value.max(0).min(6));
        Val gate = Elementwise.unary(g, summary, value -> Activations.hardSigmoid(value, 0.2, 0.5));
        Val shiftedClip = Elementwise.unary(g, x, value -> value.add(3).max(0).min(6));
        List<Val> sparse = List.of(
                relu, clip, Elementwise.binary(g, gate, relu, Expr::mul), Shapes.concat(g, List.of(relu, clip), 1));
        List<Val> dense = List.of(
                x,
                Elementwise.unary(g, x, Activations::hardSwish),
                Elementwise.binary(g, x, shiftedClip, Expr::mul),
                Elementwise.binary(g, gate, x, Expr::mul),
                Elementwise.binary(g, relu, clip, Expr::add),
                Shapes.concat(g, List.of(relu, x), 1),
                Pools.max(g, relu, Window.of(Window.Axis.of(2, 2, 0), Window.Axis.of(2, 2, 0))));
        Rectified rectified =
                new Rectified(g.finish(List.of(x, summary), List.of()).nodes());
        assertThat(sparse).allMatch(rectified::contains);
        assertThat(dense).noneMatch(rectified::contains);
    }
}
