package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Texts;
import java.util.Locale;

/** Conversions between element types. */
final class CastOperators {
    private CastOperators() {}

    static void register(Operators ops) {
        ops.add("Cast", 1, n -> cast(n, DataTypes.of(n.string("to"))));
        ops.add("Cast", 6, n -> cast(n, n.type("to")));
        ops.add("CastLike", 15, n -> cast(n, n.input(1).element()));
        ops.add("BitCast", 26, CastOperators::bitCast);
    }

    private static Val cast(NodeContext n, ElementType type) {
        Val x = n.input(0);
        if (x.element() != type && (x.element() == ElementType.STRING || type == ElementType.STRING)) {
            return Texts.cast(n.g(), x, type);
        }
        if (x.element() == type || !type.isFloat() || type.bits() > 8) {
            return Elementwise.cast(n.g(), x, type);
        }
        return n.g().map(type, x.shape(), index -> toSmallFloat(n, x.at(index), type));
    }

    private static Expr toSmallFloat(NodeContext n, Expr value, ElementType type) {
        if (type == ElementType.FLOAT4E2M1) {
            // This type has no NaN. ONNX's reference implementation and tests make it a negative zero.
            return value.isNaN().select(Expr.of(Scalar.F32, -0.0), Casts.convert(value, type));
        }
        boolean saturate = n.flag("saturate", true);
        if (type == ElementType.FLOAT8E8M0) {
            String mode = n.choice("round_mode", "up", "down", "nearest");
            return Casts.powerOfTwo(value, Casts.Rounding.valueOf(mode.toUpperCase(Locale.ROOT)), saturate);
        }
        Expr plain = Casts.convert(value, type);
        // Before opset 24, saturation left infinities out for the types without a negative zero.
        boolean unsignedZero = type == ElementType.FLOAT8E4M3FNUZ || type == ElementType.FLOAT8E5M2FNUZ;
        Expr exempt = n.opset() < 24 && unsignedZero && value.type().isFloat()
                ? value.abs().eq(Double.POSITIVE_INFINITY)
                : Expr.FALSE;
        return saturate ? exempt.select(plain, Casts.saturate(value, type)) : plain;
    }

    private static Val bitCast(NodeContext n) {
        Val x = n.input(0);
        ElementType type = n.type("to");
        return n.g().map(type, x.shape(), index -> Casts.reinterpret(x.at(index), x.element(), type));
    }
}
