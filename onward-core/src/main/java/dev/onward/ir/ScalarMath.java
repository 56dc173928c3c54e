package dev.onward.ir;

/** The meaning of every {@link Prim}, on bits. Emitted code calls the public helpers for the awkward cases. */
public final class ScalarMath {
    private static final double TWO_TO_63 = 0x1p63;

    private ScalarMath() {}

    /** Applies an operation whose first operand has type {@code from}. Missing operands are ignored. */
    public static long apply(Prim prim, Scalar from, Scalar to, long a, long b, long c) {
        return switch (prim) {
            case SELECT -> a != 0 ? b : c;
            case CONVERT -> convert(from, to, a);
            case BITCAST -> to.normalise(a);
            case HALF_TO_FLOAT -> to.encode(Float.float16ToFloat((short) a));
            case FLOAT_TO_HALF -> Float.floatToFloat16((float) from.decode(a)) & 0xffff;
            case LT -> less(from, a, b) ? 1 : 0;
            case EQ -> equal(from, a, b) ? 1 : 0;
            case LE -> less(from, a, b) || equal(from, a, b) ? 1 : 0;
            default ->
                from.isFloat()
                        ? to.encode(onFloats(prim, from, from.decode(a), from.decode(b), from.decode(c)))
                        : to.normalise(onIntegers(prim, from, a, b));
        };
    }

    private static boolean less(Scalar type, long a, long b) {
        if (type.isFloat()) {
            return type.decode(a) < type.decode(b);
        }
        return type == Scalar.U64 ? Long.compareUnsigned(a, b) < 0 : a < b;
    }

    private static boolean equal(Scalar type, long a, long b) {
        return type.isFloat() ? type.decode(a) == type.decode(b) : a == b;
    }

    private static long onIntegers(Prim prim, Scalar type, long a, long b) {
        boolean unsigned = type.isUnsigned();
        boolean shiftsOut = b < 0 || b >= (type.isWide() ? 64 : 32);
        return switch (prim) {
            case ADD -> a + b;
            case SUB -> a - b;
            case MUL -> a * b;
            case DIV, INDEX_DIV -> b == 0 ? 0 : unsigned ? Long.divideUnsigned(a, b) : a / b;
            case REM, INDEX_REM -> b == 0 ? a : unsigned ? Long.remainderUnsigned(a, b) : a % b;
            case NEG -> -a;
            case ABS -> unsigned || a >= 0 ? a : -a;
            case MIN -> less(type, a, b) ? a : b;
            case MAX -> less(type, a, b) ? b : a;
            case AND -> a & b;
            case OR -> a | b;
            case XOR -> a ^ b;
            case SHL -> shiftsOut ? 0 : a << b;
            case SHR -> unsigned ? (shiftsOut ? 0 : a >>> b) : a >> (shiftsOut ? 63 : b);
            default -> throw new IllegalArgumentException(prim + " of " + type);
        };
    }

    /** Rounding a double result to float is exact for the basic operations, so only FMA needs its own width. */
    private static double onFloats(Prim prim, Scalar type, double a, double b, double c) {
        return switch (prim) {
            case ADD -> a + b;
            case SUB -> a - b;
            case MUL -> a * b;
            case DIV -> a / b;
            case REM -> a % b;
            case NEG -> -a;
            case ABS -> Math.abs(a);
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case FMA -> type == Scalar.F32 ? Math.fma((float) a, (float) b, (float) c) : Math.fma(a, b, c);
            case FLOOR -> Math.floor(a);
            case CEIL -> Math.ceil(a);
            case ROUND -> Math.rint(a);
            case TRUNC -> trunc(a);
            case SQRT -> Math.sqrt(a);
            case EXP -> Math.exp(a);
            case EXPM1 -> Math.expm1(a);
            case LOG -> Math.log(a);
            case LOG1P -> Math.log1p(a);
            case POW -> pow(a, b);
            case SIN -> Math.sin(a);
            case COS -> Math.cos(a);
            case TAN -> Math.tan(a);
            case ATAN2 -> Math.atan2(a, b);
            case TANH -> Math.tanh(a);
            case ERF -> erf(a);
            default -> throw new IllegalArgumentException(prim + " of " + type);
        };
    }

    /** {@link Prim#CONVERT} on bits. */
    public static long convert(Scalar from, Scalar to, long bits) {
        if (from == to) {
            return bits;
        }
        if (from.isFloat()) {
            double value = from.decode(bits);
            return switch (to) {
                case BOOL -> value != 0 ? 1 : 0;
                case I32 -> (int) value;
                case U32 -> Math.clamp((long) value, 0, 0xffffffffL);
                case I64 -> (long) value;
                case U64 ->
                    value >= TWO_TO_63 ? (long) (value - TWO_TO_63) | Long.MIN_VALUE : Math.max(0, (long) value);
                case F32, F64 -> to.encode(value);
            };
        }
        if (!to.isFloat()) {
            return to == Scalar.BOOL ? (bits != 0 ? 1 : 0) : to.normalise(bits);
        }
        // Halving keeps the lowest bit, so that the one rounding still sees it.
        boolean halved = from == Scalar.U64 && bits < 0;
        long signed = halved ? bits >>> 1 | (bits & 1) : bits;
        double value = to == Scalar.F32 ? (double) (float) signed : (double) signed;
        return to.encode(halved ? 2 * value : value);
    }

    public static double trunc(double x) {
        return x < 0 ? Math.ceil(x) : Math.floor(x);
    }

    public static double pow(double base, double exponent) {
        return base == 1 || (base == -1 && Double.isInfinite(exponent)) ? 1 : Math.pow(base, exponent);
    }

    /** Near zero by a series whose terms all have one sign, and further out by the complement's continued fraction. */
    public static double erf(double x) {
        double size = Math.abs(x);
        if (!(size < 6)) {
            return Math.signum(x);
        }
        double density = Math.exp(-x * x) / Math.sqrt(Math.PI);
        if (size >= 1.5) {
            double fraction = size;
            for (int n = (int) (10 + 200 / (x * x)); n > 0; n--) {
                fraction = size + 0.5 * n / fraction;
            }
            return Math.copySign(1 - density / fraction, x);
        }
        double term = x;
        double sum = x;
        for (int odd = 3; Math.abs(term) > 1e-17 * Math.abs(sum); odd += 2) {
            term *= 2 * x * x / odd;
            sum += term;
        }
        return 2 * density * sum;
    }
}
