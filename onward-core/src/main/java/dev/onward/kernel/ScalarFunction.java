package dev.onward.kernel;

import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.kernel.Operand.Local;
import java.util.ArrayList;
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

    /** This function without a parameter that it only ever adds. */
    public ScalarFunction withoutAddend(int position) {
        Local addend = parameters.get(position);
        Operand nothing = new Operand.Literal(Scalar.F32, Scalar.F32.encode(-0.0));
        List<Local> rest = new ArrayList<>(parameters);
        rest.remove(position);
        return new ScalarFunction(
                rest,
                body.stream()
                        .map(step -> new Stmt.Compute(
                                step.target(),
                                step.prim(),
                                step.operands().stream()
                                        .map(operand -> operand.equals(addend) ? nothing : operand)
                                        .toList()))
                        .toList(),
                result);
    }

    public boolean isIdentity() {
        return result.equals(parameters.getFirst());
    }
}
