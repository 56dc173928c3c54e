package dev.onward.cuda.emit;

import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Operand;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt.Compute;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Faster forms of float operations, for results that are rounded to 16 bits anyway. Each is within about 1e-4 of the
 * exact one, relative to its larger operand.
 */
final class Approximations {
    private static final Operand ONE = new Operand.Literal(Scalar.F32, Scalar.F32.encode(1));

    private final Map<Operand, Compute> definitions = new HashMap<>();

    Approximations(ScalarFunction function) {
        function.body().forEach(step -> definitions.put(step.target(), step));
    }

    /** The C for a step. What it no longer reads is left for the compiler to drop. */
    String of(Compute step) {
        List<Operand> x = step.operands();
        String fast = step.target().type() != Scalar.F32
                ? null
                : switch (step.prim()) {
                    case EXP -> call("approximate_exp", x);
                    case SQRT -> call("approximate_root", x);
                    case TANH -> call("approximate_tanh", x);
                    case ERF -> call("approximate_erf", x);
                    case DIV ->
                        x.get(1) instanceof Operand.Literal
                                ? Expressions.of(x.get(0)) + " * (1 / " + Expressions.of(x.get(1)) + ")"
                                : call("approximate_quotient", x);
                    case ADD -> inEitherOrder(x, this::fused);
                    case MUL -> inEitherOrder(x, this::gated);
                    default -> null;
                };
        return fast != null ? fast : Expressions.of(step);
    }

    private static @Nullable String inEitherOrder(
            List<Operand> x, BiFunction<Operand, Operand, @Nullable String> form) {
        String found = form.apply(x.get(0), x.get(1));
        return found != null ? found : form.apply(x.get(1), x.get(0));
    }

    private @Nullable String fused(Operand product, Operand addend) {
        List<Operand> factors = operands(product, Prim.MUL);
        return factors.isEmpty() || inEitherOrder(factors, this::gated) != null
                ? null
                : call("fmaf", List.of(factors.get(0), factors.get(1), addend));
    }

    /** A value times a sigmoid takes one special function where it would take two. */
    private @Nullable String gated(Operand value, Operand sigmoid) {
        List<Operand> gate = operands(besideOne(operands(sigmoid, Prim.DIV), 0), Prim.ADD);
        gate = operands(besideOne(gate, gate.indexOf(ONE)), Prim.EXP);
        gate = gate.isEmpty() ? gate : operands(gate.getFirst(), Prim.NEG);
        return gate.isEmpty() ? null : call("approximate_gate", List.of(value, gate.getFirst()));
    }

    private static @Nullable Operand besideOne(List<Operand> pair, int position) {
        return position >= 0 && pair.indexOf(ONE) == position ? pair.get(1 - position) : null;
    }

    /** The operands of a value that an operation made, and none for any other value. */
    private List<Operand> operands(@Nullable Operand value, Prim prim) {
        Compute step = definitions.get(value);
        return step != null && step.prim() == prim ? step.operands() : List.of();
    }

    private static String call(String name, List<Operand> operands) {
        return Expressions.call(name, operands.stream().map(Expressions::of).toList());
    }
}
