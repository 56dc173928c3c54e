package dev.onward.cpu;

import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Prim;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The values of a stretch that a ReLU has left with many zeros. */
final class Rectified {
    /** How far into an expression the search goes. */
    private static final int DEEPEST = 4;

    private final Set<Val> values = new HashSet<>();

    Rectified(List<Node> nodes) {
        for (Node node : nodes) {
            if (node.op() instanceof Op.Map map && isRectified(map, node.output())) {
                values.add(node.output());
            }
        }
    }

    boolean contains(Val value) {
        return values.contains(value);
    }

    private boolean isRectified(Op.Map map, Val output) {
        return map.pattern() instanceof Pattern.Concat concat
                ? values.containsAll(concat.parts())
                : !map.body().hasFold() && isRectified(map.body(), output, DEEPEST);
    }

    /** A clip, a gate and a view keep the zeros. */
    private boolean isRectified(Expr value, Val output, int depth) {
        return switch (value.term()) {
            case Term.Load load -> values.contains(load.tensor());
            case Term.Apply(Prim prim, List<Expr> operands)
            when depth > 0 ->
                switch (prim) {
                    case MAX -> operands.stream().anyMatch(operand -> operand.isLiteral() && operand.bits() == 0);
                    case MIN, CONVERT -> operands.stream().anyMatch(operand -> isRectified(operand, output, depth - 1));
                    case MUL ->
                        IntStream.range(0, 2)
                                .anyMatch(i -> isGate(operands.get(i), output)
                                        && isRectified(operands.get(1 - i), output, depth - 1));
                    default -> false;
                };
            default -> false;
        };
    }

    /** A factor of the output's own shape may make a hard swish, whose clip is rarely 0. */
    private static boolean isGate(Expr factor, Val output) {
        return factor.isLiteral()
                || (factor.term() instanceof Term.Load load
                        && !load.tensor().shape().equals(output.shape()));
    }
}
