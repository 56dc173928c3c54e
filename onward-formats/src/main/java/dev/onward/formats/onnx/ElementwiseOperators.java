package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Maths;
import dev.onward.ops.Reshapes;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** Arithmetic, comparisons, logic and activations. */
final class ElementwiseOperators {
    private ElementwiseOperators() {}

    static void register(Operators ops) {
        functions(ops.ofNumbers());
        activations(ops.ofNumbers());
        arithmetic(ops.ofNumbers());
        logic(ops.ofNumbers());
        ops.add("Equal", 1, n -> compare(n, Expr::eq));
        ops.add("Where", 9, n -> Elementwise.where(n.g(), n.input(0), n.input(1), n.input(2)));
    }

    private static void functions(Operators ops) {
        ops.add("Abs", 1, n -> unary(n, Expr::abs));
        ops.add("Neg", 1, n -> unary(n, Expr::neg));
        ops.add("Sign", 9, n -> unary(n, Maths::sign));
        ops.add("Floor", 1, n -> unary(n, Expr::floor));
        ops.add("Ceil", 1, n -> unary(n, Expr::ceil));
        ops.add("Round", 11, n -> unary(n, Expr::round));
        ops.add("Reciprocal", 1, n -> unary(n, x -> Maths.divide(n.g(), x.constant(1), x)));
        ops.add("Sqrt", 1, n -> unary(n, Expr::sqrt));
        ops.add("Exp", 1, n -> unary(n, Expr::exp));
        ops.add("Log", 1, n -> unary(n, Expr::log));
        ops.add("Erf", 9, n -> unary(n, x -> Maths.inFloats(x, Expr::erf)));
        ops.add("Sin", 7, n -> unary(n, Expr::sin));
        ops.add("Cos", 7, n -> unary(n, Expr::cos));
        ops.add("Tan", 7, n -> unary(n, Expr::tan));
        ops.add("Asin", 7, n -> unary(n, Maths::asin));
        ops.add("Acos", 7, n -> unary(n, Maths::acos));
        ops.add("Atan", 7, n -> unary(n, Maths::atan));
        ops.add("Sinh", 9, n -> unary(n, Maths::sinh));
        ops.add("Cosh", 9, n -> unary(n, Maths::cosh));
        ops.add("Tanh", 1, n -> unary(n, Expr::tanh));
        ops.add("Asinh", 9, n -> unary(n, Maths::asinh));
        ops.add("Acosh", 9, n -> unary(n, Maths::acosh));
        ops.add("Atanh", 9, n -> unary(n, Maths::atanh));
    }

    private static void activations(Operators ops) {
        ops.add("Relu", 1, n -> unary(n, Activations::relu));
        ops.add("LeakyRelu", 1, n -> unary(n, x -> Activations.leakyRelu(x, x.constant(n.real("alpha", 0.01f)))));
        ops.add(
                "PRelu",
                1,
                n -> prelu(
                        n,
                        Reshapes.alignedAt(
                                n.g(), n.input(1), slopeAxis(n), n.input(0).rank())));
        ops.add("PRelu", 7, n -> prelu(n, n.input(1)));
        ops.add("ThresholdedRelu", 1, n -> unary(n, x -> Activations.threshold(x, n.real("alpha", 1))));
        ops.add("Elu", 1, n -> unary(n, x -> Activations.elu(x, n.real("alpha", 1))));
        ops.add("Celu", 12, n -> unary(n, x -> Activations.celu(x, n.real("alpha", 1))));
        ops.add("Selu", 1, n -> selu(n, 1.6732f, 1.0507f));
        ops.add("Selu", 6, n -> selu(n, 1.6732632f, 1.050701f));
        ops.add("Gelu", 20, ElementwiseOperators::gelu);
        ops.add("Sigmoid", 1, n -> unary(n, Activations::sigmoid));
        ops.add("HardSigmoid", 1, ElementwiseOperators::hardSigmoid);
        ops.add("HardSwish", 14, n -> unary(n, Activations::hardSwish));
        ops.add("Swish", 24, n -> unary(n, x -> Activations.swish(x, n.real("alpha", 1))));
        ops.add("Mish", 18, n -> unary(n, Activations::mish));
        ops.add("Softplus", 1, n -> unary(n, Activations::softplus));
        ops.add("Softsign", 1, n -> unary(n, Activations::softsign));
        ops.add("Shrink", 9, ElementwiseOperators::shrink);
        ops.add("Clip", 1, ElementwiseOperators::clipToAttributes);
        ops.add("Clip", 11, ElementwiseOperators::clipToInputs);
    }

    private static void arithmetic(Operators ops) {
        ops.add("Add", 1, n -> binary(n, Expr::add));
        ops.add("Sub", 1, n -> binary(n, Expr::sub));
        ops.add("Mul", 1, n -> binary(n, Expr::mul));
        ops.add("Div", 1, n -> binary(n, (a, b) -> Maths.divide(n.g(), a, b)));
        ops.add("Mod", 10, ElementwiseOperators::mod);
        ops.add("Pow", 1, ElementwiseOperators::pow);
        ops.add("Max", 1, n -> variadic(n, Expr::max));
        ops.add("Min", 1, n -> variadic(n, Expr::min));
        ops.add("Sum", 1, n -> variadic(n, Expr::add));
        ops.add("Mean", 1, n -> Elementwise.unary(n.g(), variadic(n, Expr::add), x -> x.div(n.inputCount())));
    }

    private static void logic(Operators ops) {

        ops.add("Less", 1, n -> compare(n, Expr::lt));
        ops.add("Greater", 1, n -> compare(n, Expr::gt));
        ops.add("LessOrEqual", 12, n -> compare(n, Expr::le));
        ops.add("GreaterOrEqual", 12, n -> compare(n, Expr::ge));
        ops.add("IsNaN", 9, n -> test(n, Expr::isNaN));
        ops.add("IsInf", 10, ElementwiseOperators::isInfinite);
        ops.add("Not", 1, n -> unary(n, Expr::not));
        ops.add("And", 1, n -> binary(n, Expr::and));
        ops.add("Or", 1, n -> binary(n, Expr::or));
        ops.add("Xor", 1, n -> binary(n, Expr::xor));
        ops.add("BitwiseNot", 18, n -> unary(n, Expr::not));
        ops.add("BitwiseAnd", 18, n -> binary(n, Expr::and));
        ops.add("BitwiseOr", 18, n -> binary(n, Expr::or));
        ops.add("BitwiseXor", 18, n -> binary(n, Expr::xor));
        ops.add("BitShift", 11, ElementwiseOperators::shift);
    }

    private static Val unary(NodeContext n, UnaryOperator<Expr> function) {
        return Elementwise.unary(n.g(), n.input(0), function);
    }

    private static Val binary(NodeContext n, BinaryOperator<Expr> function) {
        return Elementwise.binary(n.g(), n.input(0), second(n), function);
    }

    /** Before opset 7, the second operand could line up with any axis of the first. */
    private static Val second(NodeContext n) {
        Val first = n.input(0);
        return n.opset() < 7 && n.flag("broadcast", false) && n.has("axis")
                ? Reshapes.alignedAt(n.g(), n.input(1), first.axis(n.integer("axis")), first.rank())
                : n.input(1);
    }

    private static Val variadic(NodeContext n, BinaryOperator<Expr> function) {
        return n.inputsFrom(1).stream().reduce(n.input(0), (a, b) -> Elementwise.binary(n.g(), a, b, function));
    }

    private static Val compare(NodeContext n, BinaryOperator<Expr> relation) {
        return Elementwise.compare(n.g(), n.input(0), second(n), relation);
    }

    private static Val test(NodeContext n, UnaryOperator<Expr> property) {
        return Elementwise.apply(n.g(), ElementType.BOOL, List.of(n.input(0)), x -> property.apply(x.getFirst()));
    }

    private static Val isInfinite(NodeContext n) {
        Expr positive = Expr.of(n.flag("detect_positive", true));
        Expr negative = Expr.of(n.flag("detect_negative", true));
        return test(
                n, x -> positive.and(x.eq(Double.POSITIVE_INFINITY)).or(negative.and(x.eq(Double.NEGATIVE_INFINITY))));
    }

    /** Before opset 7, a vector of slopes ran along the channels. */
    private static int slopeAxis(NodeContext n) {
        int spare = n.input(0).rank() - n.input(1).rank();
        return n.input(1).rank() == 1 ? Math.min(spare, 1) : spare;
    }

    private static Val prelu(NodeContext n, Val slope) {
        Broadcast.require(n.g(), slope, n.input(0).shape());
        return Elementwise.binary(n.g(), n.input(0), slope, Activations::leakyRelu);
    }

    private static Val selu(NodeContext n, float alpha, float gamma) {
        return unary(n, x -> Activations.elu(x, n.real("alpha", alpha)).mul(n.real("gamma", gamma)));
    }

    private static Val gelu(NodeContext n) {
        return unary(
                n, n.choice("approximate", "none", "tanh").equals("tanh") ? Activations::geluTanh : Activations::gelu);
    }

    private static Val hardSigmoid(NodeContext n) {
        return unary(n, x -> Activations.hardSigmoid(x, n.real("alpha", 0.2f), n.real("beta", 0.5f)));
    }

    private static Val shrink(NodeContext n) {
        return unary(n, x -> Maths.inFloats(x, v -> Activations.shrink(v, n.real("lambd", 0.5f), n.real("bias", 0))));
    }

    private static Val clipToAttributes(NodeContext n) {
        return unary(n, x -> x.max(n.real("min", -Float.MAX_VALUE)).min(n.real("max", Float.MAX_VALUE)));
    }

    private static Val clipToInputs(NodeContext n) {
        return unary(n, x -> {
            Expr raised = n.hasInput(1) ? x.max(n.scalar(1)) : x;
            return n.hasInput(2) ? raised.min(n.scalar(2)) : raised;
        });
    }

    private static Val mod(NodeContext n) {
        return binary(n, (a, b) -> n.flag("fmod", false) ? Maths.remainder(n.g(), a, b) : Maths.modulo(n.g(), a, b));
    }

    private static Val pow(NodeContext n) {
        return Elementwise.apply(
                n.g(), n.input(0).element(), List.of(n.input(0), second(n)), x -> Maths.power(x.get(0), x.get(1)));
    }

    private static Val shift(NodeContext n) {
        return switch (n.string("direction")) {
            case "LEFT" -> binary(n, Expr::shl);
            case "RIGHT" -> binary(n, Expr::shr);
            default -> throw new OnwardException("expected LEFT or RIGHT, but found '" + n.string("direction") + "'");
        };
    }
}
