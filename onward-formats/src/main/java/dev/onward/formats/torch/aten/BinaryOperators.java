package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Maths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Functions of several elements that broadcast. Any operand but one may be a number. */
final class BinaryOperators {
    /** From this operator version on, dividing integers gives floats. */
    private static final int TRUE_DIVISION = 4;

    private BinaryOperators() {}

    static void register(Table t) {
        t.add("add", "self, other, alpha=1", c -> scaled(c, Arithmetic::add));
        t.add("sub subtract", "self, other, alpha=1", c -> scaled(c, Arithmetic::subtract));
        t.add("rsub", "self, other, alpha=1", c -> c.invoke("sub", c.get(1), c.get(0), c.get(2)));
        same(t, "mul multiply", Arithmetic::multiply);
        same(t, "maximum", Arithmetic::max);
        same(t, "minimum", Arithmetic::min);
        t.add("max", "self:tensor, other:tensor", c -> pair(c, Arithmetic::max));
        t.add("min", "self:tensor, other:tensor", c -> pair(c, Arithmetic::min));
        same(t, "clamp_min", Arithmetic::max);
        same(t, "clamp_max", Arithmetic::min);
        same(t, "pow", Maths::power);
        same(t, "bitwise_and __and__", Expr::and);
        same(t, "bitwise_or __or__", Expr::or);
        same(t, "bitwise_xor __xor__", Expr::xor);
        same(t, "bitwise_left_shift __lshift__", Expr::shl);
        same(t, "bitwise_right_shift __rshift__", Expr::shr);
        t.add("div divide", "self, other, rounding_mode=None", BinaryOperators::divide);
        t.add("true_divide", "self, other", c -> real(c, Expr::div));
        t.add("floor_divide", "self, other", c -> pair(c, (a, b) -> Arithmetic.floorDivide(c.g(), a, b)));
        t.add("remainder", "self, other", c -> pair(c, (a, b) -> Arithmetic.modulo(c.g(), a, b)));
        t.add("fmod", "self, other", c -> pair(c, (a, b) -> Maths.remainder(c.g(), a, b)));
        t.add("atan2 arctan2", "self, other", c -> real(c, Expr::atan2));
        t.add(
                "hypot",
                "self, other",
                c -> real(c, (a, b) -> a.mul(a).add(b.mul(b)).sqrt()));
        compare(t, "eq", Expr::eq);
        compare(t, "ne not_equal", Expr::ne);
        compare(t, "lt less", Expr::lt);
        compare(t, "le less_equal", Expr::le);
        compare(t, "gt greater", Expr::gt);
        compare(t, "ge greater_equal", Expr::ge);
        ContainerOperators.registerEquality(t);
        logical(t, "logical_and", Expr::and);
        logical(t, "logical_or", Expr::or);
        logical(t, "logical_xor", Expr::xor);
        t.add("clamp clip", "self, min=None, max=None", c -> {
            List<Object> given = c.arguments().stream()
                    .filter(operand -> !Values.isNone(operand))
                    .toList();
            return all(c, given, x -> {
                Expr above = c.has(1) ? Arithmetic.max(x.get(0), x.get(1)) : x.get(0);
                return c.has(2) ? Arithmetic.min(above, x.getLast()) : above;
            });
        });
        t.add(
                "addcmul",
                "self, tensor1, tensor2, value=1",
                c -> all(
                        c,
                        c.arguments(),
                        x -> x.get(0).add(x.get(3).mul(x.get(1)).mul(x.get(2)))));
        t.add(
                "addcdiv",
                "self, tensor1, tensor2, value=1",
                c -> all(
                        c,
                        c.arguments(),
                        x -> x.get(0).add(x.get(3).mul(x.get(1)).div(x.get(2)))));
        t.add(
                "lerp",
                "self, end, weight",
                c -> all(
                        c,
                        c.arguments(),
                        x -> x.get(0).add(x.get(2).mul(x.get(1).sub(x.get(0))))));
        t.add(
                "where",
                "condition, self, other",
                c -> choose(
                        c,
                        c.get(0),
                        c.get(1),
                        c.get(2),
                        Promotion.of(c.arguments().subList(1, 3))));
        t.add(
                "masked_fill",
                "self, mask, value",
                c -> choose(c, c.get(1), c.get(2), c.get(0), c.self().element()));
    }

    static Val choose(Call c, Object condition, Object then, Object otherwise, ElementType type) {
        List<Val> operands = new ArrayList<>(List.of(Values.handle(condition).read(c.context())));
        for (Object operand : List.of(then, otherwise)) {
            operands.add(FactoryOperators.asTensor(c, operand, type));
        }
        return Elementwise.apply(
                c.g(), type, operands, x -> x.get(0).to(Scalar.BOOL).select(x.get(1), x.get(2)));
    }

    private static Val all(Call c, List<Object> operands, Function<List<Expr>, Expr> function) {
        ElementType type = Promotion.of(operands);
        return Promotion.apply(c, operands, type, type, function);
    }

    private static Val pair(Call c, ElementType type, ElementType result, BinaryOperator<Expr> function) {
        return Promotion.apply(c, c.arguments().subList(0, 2), type, result, x -> function.apply(x.get(0), x.get(1)));
    }

    private static ElementType type(Call c) {
        return Promotion.of(c.arguments().subList(0, 2));
    }

    private static Val pair(Call c, BinaryOperator<Expr> function) {
        return pair(c, type(c), type(c), function);
    }

    private static Val real(Call c, BinaryOperator<Expr> function) {
        return pair(c, Promotion.floating(type(c)), Promotion.floating(type(c)), function);
    }

    private static void same(Table t, String names, BinaryOperator<Expr> function) {
        t.add(names, "self, other", c -> pair(c, function));
    }

    /** A number is rounded to a 16-bit tensor's type first, or else 0.1 would equal no element. */
    private static void compare(Table t, String names, BinaryOperator<Expr> relation) {
        Table.Operator operator = c -> {
            ElementType type = type(c);
            UnaryOperator<Expr> rounded = x -> type.isFloat() && x.isHost() ? Casts.convert(x, type) : x;
            return pair(
                    c,
                    type == ElementType.BOOL ? ElementType.INT32 : type,
                    ElementType.BOOL,
                    (a, b) -> relation.apply(rounded.apply(a), rounded.apply(b)));
        };
        t.add(names, "self:tensor, other", operator);
        t.add(names, "self, other:tensor", operator);
    }

    private static void logical(Table t, String names, BinaryOperator<Expr> function) {
        t.add(names, "self, other", c -> pair(c, ElementType.BOOL, ElementType.BOOL, function));
    }

    private static Val scaled(Call c, BinaryOperator<Expr> function) {
        Expr alpha = c.number(2);
        boolean plain = alpha.to(F64).eq(1).isTrue();
        return pair(c, (a, b) -> function.apply(a, plain ? b : Arithmetic.multiply(b, alpha.to(b.type()))));
    }

    private static Val divide(Call c) {
        boolean truncates =
                c.has(2) ? c.text(2).equals("trunc") : c.context().version() < TRUE_DIVISION && !type(c).isFloat();
        if (truncates) {
            return pair(c, (a, b) -> Arithmetic.truncatingDivide(c.g(), a, b));
        }
        return c.has(2) ? pair(c, (a, b) -> Arithmetic.floorDivide(c.g(), a, b)) : real(c, Expr::div);
    }
}
