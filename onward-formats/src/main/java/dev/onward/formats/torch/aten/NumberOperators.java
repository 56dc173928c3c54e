package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ops.Maths;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** Python's numbers, which stay on the host. */
final class NumberOperators {
    private static final String PAIR = "a:number, b:number";

    private NumberOperators() {}

    static void register(Table t) {
        binary(t, "add", Arithmetic::add);
        binary(t, "sub", Arithmetic::subtract);
        binary(t, "mul", Arithmetic::multiply);
        binary(t, "min sym_min", Arithmetic::min);
        binary(t, "max sym_max", Arithmetic::max);
        binary(t, "div truediv", (a, b) -> a.to(F64).div(b.to(F64)));
        binary(t, "pow", (a, b) -> a.to(F64).pow(b.to(F64)));
        binary(t, "eq", Expr::eq);
        binary(t, "ne", Expr::ne);
        binary(t, "lt", Expr::lt);
        binary(t, "le", Expr::le);
        binary(t, "gt", Expr::gt);
        binary(t, "ge", Expr::ge);
        binary(t, "__lshift__ lshift", Expr::shl);
        binary(t, "__rshift__ rshift", Expr::shr);
        t.add("floordiv", PAIR, c -> combine(c.number(0), c.number(1), (a, b) -> Arithmetic.floorDivide(c.g(), a, b)));
        t.add("remainder mod", PAIR, c -> combine(c.number(0), c.number(1), (a, b) -> Arithmetic.modulo(c.g(), a, b)));
        t.add("__and__ and_", PAIR, c -> c.number(0).and(c.number(1)));
        t.add("__or__ or_", PAIR, c -> c.number(0).or(c.number(1)));
        t.add("__xor__", PAIR, c -> c.number(0).xor(c.number(1)));
        t.add("__not__ not_ sym_not", "a", c -> c.number(0).to(Scalar.BOOL).not());
        t.add("sym_ite", "a, b, c", c -> c.number(0).select(c.number(1), c.number(2)));
        t.add(
                "min",
                "a:list",
                c -> c.numbers(0).stream()
                        .reduce((a, b) -> combine(a, b, Arithmetic::min))
                        .orElseThrow());
        t.add(
                "max",
                "a:list",
                c -> c.numbers(0).stream()
                        .reduce((a, b) -> combine(a, b, Arithmetic::max))
                        .orElseThrow());
        t.add(
                "sum sym_sum",
                "a:list",
                c -> c.numbers(0).stream().reduce(Values.integer(0), (a, b) -> combine(a, b, Arithmetic::add)));
        t.add(
                "any",
                "a:list",
                c -> c.numbers(0).stream().map(a -> a.to(Scalar.BOOL)).reduce(Expr.FALSE, Expr::or));
        t.add(
                "all",
                "a:list",
                c -> c.numbers(0).stream().map(a -> a.to(Scalar.BOOL)).reduce(Expr.TRUE, Expr::and));
        unary(t, "neg", a -> a.type().isFloat() ? a.neg() : Arithmetic.subtract(Values.integer(0), a.to(I64)));
        unary(t, "abs", Expr::abs);
        unary(t, "floor", a -> Maths.inFloats(a, Expr::floor).to(I64));
        unary(t, "ceil", a -> Maths.inFloats(a, Expr::ceil).to(I64));
        unary(t, "trunc", a -> a.to(I64));
        unary(t, "round", a -> a.to(F64).round());
        unary(t, "isnan", Expr::isNaN);
        UnaryOperators.REAL.forEach((name, function) -> unary(t, name, a -> function.apply(a.to(F64))));
        t.add("float", "a:str", c -> switch (c.text(0)) {
            case "inf" -> Double.POSITIVE_INFINITY;
            case "-inf" -> Double.NEGATIVE_INFINITY;
            case "nan" -> Double.NaN;
            default -> throw new OnwardException("expected inf, -inf or nan, but found '" + c.text(0) + "'");
        });
        t.add("int Int IntImplicit sym_int", "a", c -> c.number(0).to(I64));
        t.add("float Float FloatImplicit sym_float", "a", c -> c.number(0).to(F64));
        t.add("bool Bool is_nonzero", "a", c -> c.number(0).to(Scalar.BOOL));
        t.add("item _local_scalar_dense ScalarImplicit ImplicitTensorToNum", "self", c -> c.number(0));
        t.add(
                "__derive_index",
                "index, start, step",
                c -> c.size(0).times(c.size(2)).plus(c.size(1)));
        t.add("__range_length", "lo, hi, step", c -> {
            Expr back = Arithmetic.floorDivide(c.g(), Arithmetic.subtract(c.number(0), c.number(1)), c.number(2));
            return Dim.of(back).times(-1).max(0);
        });
    }

    private static void unary(Table t, String names, UnaryOperator<Expr> function) {
        t.add(names, "a:number", c -> function.apply(c.number(0)));
    }

    private static void binary(Table t, String names, BinaryOperator<Expr> function) {
        t.add(names, PAIR, c -> combine(c.number(0), c.number(1), function));
    }

    static Expr combine(Expr a, Expr b, BinaryOperator<Expr> function) {
        Scalar type = a.type().isFloat() || b.type().isFloat() ? F64 : I64;
        return function.apply(a.to(type), b.to(type));
    }
}
