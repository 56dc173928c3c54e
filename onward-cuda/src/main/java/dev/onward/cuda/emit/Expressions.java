package dev.onward.cuda.emit;

import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Stmt;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Scalar operations in CUDA C, with the meaning that {@link Prim} gives them and not the one that C does. */
final class Expressions {
    private Expressions() {}

    static String type(Scalar type) {
        return type.name().toLowerCase(Locale.ROOT);
    }

    static String of(Operand operand) {
        return switch (operand) {
            case Operand.Local local -> "v" + local.number();
            case Operand.Literal(Scalar type, long bits) ->
                switch (type) {
                    case BOOL -> Boolean.toString(bits != 0);
                    case I32, U32 -> type(type) + "(" + bits + "ll)";
                    case I64, U64 -> type(type) + "(" + Long.toUnsignedString(bits) + "ull)";
                    case F32 -> "__uint_as_float(" + bits + "u)";
                    case F64 -> "__longlong_as_double(i64(" + Long.toUnsignedString(bits) + "ull))";
                };
        };
    }

    static String declare(Operand.Local local) {
        return type(local.type()) + " " + of(local);
    }

    static String of(Stmt.Compute compute) {
        Prim prim = compute.prim();
        Scalar from = compute.operands().getFirst().type();
        Scalar to = compute.target().type();
        List<String> x = compute.operands().stream().map(Expressions::of).toList();
        return switch (prim) {
            case ADD -> wrapping(to, x.get(0), "+", x.get(1));
            case SUB -> wrapping(to, x.get(0), "-", x.get(1));
            case MUL -> wrapping(to, x.get(0), "*", x.get(1));
            case NEG -> to.isFloat() ? "-" + x.get(0) : wrapping(to, "0", "-", x.get(0));
            case DIV -> to.isFloat() ? infix(x, "/") : call("quotient", x);
            case REM -> to.isFloat() ? maths("fmod", to, x) : call("rest", x);
            case INDEX_DIV -> wrapping(to, x.get(0), "/", x.get(1));
            case INDEX_REM -> wrapping(to, x.get(0), "%", x.get(1));
            case ABS -> to.isFloat() ? maths("fabs", to, x) : call("magnitude", x);
            case MIN -> call("least", x);
            case MAX -> call("greatest", x);
            case LT -> infix(x, "<");
            case LE -> infix(x, "<=");
            case EQ -> infix(x, "==");
            case SELECT -> x.get(0) + " ? " + x.get(1) + " : " + x.get(2);
            case AND -> infix(x, "&");
            case OR -> infix(x, "|");
            case XOR -> infix(x, "^");
            case SHL -> call("shift_left", x);
            case SHR -> call("shift_right", x);
            case CONVERT -> call(from.isFloat() && to.isInteger() ? "saturate_" + type(to) : type(to), x);
            case BITCAST -> call("bit_cast<" + type(to) + ">", x);
            case HALF_TO_FLOAT -> call("from_half", x);
            case FLOAT_TO_HALF -> call("to_half", x);
            case ROUND -> maths("rint", to, x);
            case FMA, FLOOR, CEIL, TRUNC, SQRT, EXP, EXPM1, LOG, LOG1P, POW, SIN, COS, TAN, ATAN2, TANH, ERF ->
                maths(prim.name().toLowerCase(Locale.ROOT), to, x);
        };
    }

    /** Signed overflow is undefined in C, so integers are computed unsigned. */
    private static String wrapping(Scalar type, String a, String operator, String b) {
        String cast = type.isFloat() ? "" : type.isWide() ? "(u64)" : "(u32)";
        return cast + a + " " + operator + " " + cast + b;
    }

    private static String infix(List<String> operands, String operator) {
        return operands.get(0) + " " + operator + " " + operands.get(1);
    }

    private static String maths(String name, Scalar type, List<String> operands) {
        return call(type == Scalar.F32 ? name + "f" : name, operands);
    }

    static String call(String name, List<String> operands) {
        return operands.stream().collect(Collectors.joining(", ", name + "(", ")"));
    }
}
