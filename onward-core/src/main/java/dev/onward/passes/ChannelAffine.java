package dev.onward.passes;

import dev.onward.ir.Expr;
import dev.onward.ir.Op;
import dev.onward.ir.Prim;
import dev.onward.ir.Term;
import java.util.List;

/** An expression as {@code inner * scale + shift}, where the scale and the shift are constants of the channel. */
record ChannelAffine(Expr inner, Expr scale, Expr shift) {
    /** Takes as much as it can of an expression in a map's axes into the scale and the shift. */
    static ChannelAffine of(Expr expr, Op.Map map, int axis) {
        if (expr.term() instanceof Term.Apply(Prim prim, List<Expr> operands) && operands.size() == 2) {
            boolean swapped = !PointwiseMaps.isPerChannel(operands.get(1), map, axis);
            Expr constant = operands.get(swapped ? 0 : 1);
            if (PointwiseMaps.isPerChannel(constant, map, axis)
                    && (prim == Prim.ADD || prim == Prim.MUL || (prim == Prim.SUB && !swapped))) {
                ChannelAffine rest = of(operands.get(swapped ? 1 : 0), map, axis);
                return switch (prim) {
                    case ADD -> new ChannelAffine(rest.inner, rest.scale, rest.shift.add(constant));
                    case SUB -> new ChannelAffine(rest.inner, rest.scale, rest.shift.sub(constant));
                    default -> new ChannelAffine(rest.inner, rest.scale.mul(constant), rest.shift.mul(constant));
                };
            }
        }
        return new ChannelAffine(expr, expr.constant(1), expr.constant(0));
    }

    boolean scales() {
        return !scale.equals(scale.constant(1));
    }
}
