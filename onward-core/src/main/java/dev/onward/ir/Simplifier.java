package dev.onward.ir;

import dev.onward.OnwardException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rewrites applied as an operation is built. None changes a result, not even a float's last bit. */
final class Simplifier {
    private Simplifier() {}

    static @Nullable Expr simplify(Prim prim, Scalar result, List<Expr> operands) {
        Expr a = operands.getFirst();
        Expr b = operands.get(Math.min(1, operands.size() - 1));
        Expr c = operands.getLast();
        requireDefined(prim, a.type());
        if (a.isLiteral() && b.isLiteral() && c.isLiteral()) {
            return Expr.literal(result, ScalarMath.apply(prim, a.type(), result, a.bits(), b.bits(), c.bits()));
        }
        Expr same = identity(prim, result, a, b, c);
        if (same != null || operands.size() > 2) {
            return same;
        }
        Dim x = a.asDim();
        Dim y = b.asDim();
        if (x == null || y == null) {
            return null;
        }
        if (result == Scalar.BOOL) {
            return operands.size() == 2 ? comparison(prim, x, y) : null;
        }
        Dim folded = result == Scalar.I64 && x.isHost() && y.isHost() ? arithmetic(prim, x, y) : null;
        return folded == null ? null : Expr.integer(folded);
    }

    private static void requireDefined(Prim prim, Scalar type) {
        boolean defined = switch (prim) {
            case SELECT, CONVERT, BITCAST, EQ, LT, LE, MIN, MAX, HALF_TO_FLOAT -> true;
            case AND, OR, XOR -> !type.isFloat();
            case SHL, SHR, INDEX_DIV, INDEX_REM -> type.isInteger();
            case ADD, SUB, MUL, DIV, REM, NEG, ABS -> type != Scalar.BOOL;
            default -> type.isFloat();
        };
        if (!defined) {
            throw new OnwardException(prim + " is not defined for " + type.storage());
        }
    }

    private static @Nullable Expr identity(Prim prim, Scalar result, Expr a, Expr b, Expr c) {
        boolean exact = !result.isFloat();
        return switch (prim) {
            case CONVERT, BITCAST -> a.type() == result ? a : null;
            case SELECT -> a.isTrue() || b.equals(c) ? b : a.isFalse() ? c : null;
            case ADD -> exact && is(b, 0) ? a : exact && is(a, 0) ? b : null;
            case SUB, SHL, SHR -> is(b, 0) ? a : null;
            case MUL -> is(b, 1) ? a : is(a, 1) ? b : null;
            case DIV, INDEX_DIV -> is(b, 1) ? a : null;
            case AND -> a.isTrue() || b.isFalse() ? b : b.isTrue() || a.isFalse() ? a : null;
            case OR -> a.isFalse() || b.isTrue() ? b : b.isFalse() || a.isTrue() ? a : null;
            default -> null;
        };
    }

    private static boolean is(Expr expr, long value) {
        return expr.isLiteral() && expr.bits() == ScalarMath.convert(Scalar.I64, expr.type(), value);
    }

    private static @Nullable Expr comparison(Prim prim, Dim a, Dim b) {
        return switch (prim) {
            case LT -> a.isBelow(b) ? Expr.TRUE : b.isAtMost(a) ? Expr.FALSE : null;
            case LE -> a.isAtMost(b) ? Expr.TRUE : b.isBelow(a) ? Expr.FALSE : null;
            case EQ -> a.equals(b) ? Expr.TRUE : Ordering.differ(a, b) ? Expr.FALSE : null;
            default -> null;
        };
    }

    /** Moves arithmetic on shape tensors into the algebra of sizes, where it can cancel. */
    private static @Nullable Dim arithmetic(Prim prim, Dim a, Dim b) {
        boolean truncationIsFloor = a.range().min() >= 0 && b.range().min() >= 1;
        try {
            return switch (prim) {
                case CONVERT -> a;
                case ADD -> a.plus(b);
                case SUB -> a.minus(b);
                case MUL -> a.times(b);
                case NEG -> a.times(-1);
                case ABS -> a.range().min() >= 0 ? a : null;
                case DIV -> truncationIsFloor ? a.floorDiv(b) : null;
                case REM -> truncationIsFloor ? a.mod(b) : null;
                case MIN -> a.min(b);
                case MAX -> a.max(b);
                default -> null;
            };
        } catch (ArithmeticException _) {
            return null;
        }
    }
}
