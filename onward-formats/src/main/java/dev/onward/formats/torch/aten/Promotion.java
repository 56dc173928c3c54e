package dev.onward.formats.torch.aten;

import dev.onward.ElementType;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;

/** PyTorch's rules for the type in which mixed operands are computed. */
final class Promotion {
    private Promotion() {}

    /** Tensors of rank 0, and after them numbers, count only where they are of a higher category than the rest. */
    static ElementType of(List<Object> operands) {
        ElementType result = ElementType.BOOL;
        boolean any = false;
        for (int tier = 0; tier < 3; tier++) {
            ElementType own = ElementType.BOOL;
            for (Object operand : operands) {
                own = tier(operand) == tier ? join(own, type(operand)) : own;
            }
            result = !any || category(own) > category(result) ? own : result;
            any |= result != ElementType.BOOL;
        }
        return result;
    }

    private static int tier(Object operand) {
        return operand instanceof Handle tensor ? (tensor.type().shape().isEmpty() ? 1 : 0) : 2;
    }

    /** A Python float makes a tensor of 32 bits. */
    static ElementType type(Object operand) {
        if (operand instanceof Handle tensor) {
            return tensor.type().element();
        }
        Scalar scalar = Values.as(Expr.class, operand, "a tensor or a number").type();
        return scalar.isFloat() ? ElementType.FLOAT32 : scalar.storage();
    }

    private static int category(ElementType type) {
        return type.isFloat() ? 2 : type.isInteger() ? 1 : 0;
    }

    static ElementType join(ElementType a, ElementType b) {
        if (category(a) != category(b)) {
            return category(a) > category(b) ? a : b;
        }
        if (a == b || a.bits() != b.bits()) {
            return a.bits() > b.bits() ? a : b;
        }
        return a.isFloat() ? ElementType.FLOAT32 : ElementType.INT16;
    }

    static ElementType floating(ElementType type) {
        return type.isFloat() ? type : ElementType.FLOAT32;
    }

    /** Tensors in the one type that holds them all. */
    static List<Val> unify(GraphBuilder g, List<Val> tensors) {
        ElementType type = tensors.stream().map(Val::element).reduce(ElementType.BOOL, Promotion::join);
        return tensors.stream().map(tensor -> Elementwise.cast(g, tensor, type)).toList();
    }

    /** Applies a function to tensors that broadcast and to numbers, all as values that compute in one type. */
    static Val apply(
            Call call,
            List<Object> operands,
            ElementType type,
            ElementType result,
            Function<List<Expr>, Expr> function) {
        List<Val> tensors = operands.stream()
                .filter(Handle.class::isInstance)
                .map(operand -> Values.handle(operand).read(call.context()))
                .toList();
        Scalar scalar = Scalar.of(type);
        return Elementwise.apply(call.g(), result, tensors, elements -> {
            Iterator<Expr> next = elements.iterator();
            return function.apply(operands.stream()
                    .map(operand -> (operand instanceof Handle
                                    ? next.next()
                                    : Values.as(Expr.class, operand, "a number"))
                            .to(scalar))
                    .toList());
        });
    }
}
