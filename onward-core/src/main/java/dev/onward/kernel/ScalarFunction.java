package dev.onward.kernel;

import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.kernel.Operand.Local;
import java.util.List;

/** Straight-line code from floats to a float. Functions of the same structure are equal. */
public record ScalarFunction(List<Local> parameters, List<Stmt.Compute> body, Operand result) {
    /** Lowers an expression that holds only operations, literals and these F32 variables. */
    public static ScalarFunction of(List<Symbol> parameters, Expr result) {
        Lowering lowering = new Lowering(
                _ -> {
                    throw new IllegalArgumentException("a scalar function loads nothing");
                },
                1);
        List<Local> locals = parameters.stream()
                .map(symbol -> lowering.code().bind(symbol, lowering.code().local(Scalar.F32)))
                .toList();
        Operand value = lowering.value(result);
        return new ScalarFunction(
                locals,
                lowering.code().statements().stream()
                        .map(Stmt.Compute.class::cast)
                        .toList(),
                value);
    }

    public boolean isIdentity() {
        return result.equals(parameters.getFirst());
    }
}
