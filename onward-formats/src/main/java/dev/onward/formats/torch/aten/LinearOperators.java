package dev.onward.formats.torch.aten;

import dev.onward.ElementType;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Determinants;
import dev.onward.ops.Einsum;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Recurrences;
import dev.onward.ops.Reshapes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Matrix products. */
final class LinearOperators {
    private LinearOperators() {}

    static void register(Table t) {
        t.add("matmul mm bmm mv dot", "self, other", c -> MatMuls.matmul(c.g(), c.self(), like(c, 1)));
        t.add(
                "linear",
                "input, weight, bias=None",
                c -> linear(c.g(), c.self(), like(c, 1), c.has(2) ? like(c, 2) : null));
        t.add("addmm baddbmm", "self, mat1, mat2, beta=1, alpha=1", c -> {
            List<Val> all = Promotion.unify(c.g(), List.of(c.self(), c.tensor(1), c.tensor(2)));
            return MatMuls.scaled(c.g(), all.get(1), all.get(2), c.real(4), all.get(0), c.real(3));
        });
        t.add("outer ger", "self, vec2", c -> c.invoke("mul", c.invoke("unsqueeze", c.get(0), 1), c.get(1)));
        t.add("einsum", "equation, tensors, path=None", c -> Einsum.of(c.g(), c.text(0), c.tensors(1)));
        t.add("det linalg_det", "self", c -> Determinants.of(c.g(), c.self()));
    }

    /**
     * An operand in the type of the first. Weights in half precision widen to meet a 32-bit input, where PyTorch would
     * refuse it; nothing ever narrows.
     */
    static Val like(Call c, int at) {
        Val operand = c.tensor(at);
        ElementType type = c.self().element();
        return operand.element().isFloat() && Promotion.join(type, operand.element()) == type
                ? Elementwise.cast(c.g(), operand, type)
                : operand;
    }

    static Val linear(GraphBuilder g, Val x, Val weights, @Nullable Val bias) {
        if (x.rank() == 1) {
            return Reshapes.squeeze(g, linear(g, Reshapes.unsqueeze(g, x, List.of(0)), weights, bias), List.of(0));
        }
        return Recurrences.project(g, x, weights, bias);
    }
}
