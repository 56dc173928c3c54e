package dev.onward.formats.torch.values;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import java.util.List;

/**
 * Conversions of a script's values. A number is a host {@link Expr} of 64 bits or a boolean one, a tensor is a {@link
 * Handle}, and None and devices are as in a pickle.
 */
public final class Values {
    public static final Object NONE = Pickled.None.NONE;
    private static final int LONGEST_LIST = 1 << 16;

    private Values() {}

    public static boolean isNone(Object value) {
        return NONE.equals(value);
    }

    public static Expr integer(long value) {
        return Expr.of(I64, value);
    }

    /** A number in the type that a script holds it in. */
    public static Expr widened(Expr number) {
        return number.type() == Scalar.BOOL ? number : number.to(number.type().isFloat() ? F64 : I64);
    }

    /** A Java number or boolean as a script's. Anything else stays as it is. */
    public static Object literal(Object value) {
        return switch (value) {
            case Double number -> Expr.of(F64, number);
            case Number number -> integer(number.longValue());
            case Boolean truth -> Expr.of(truth);
            default -> value;
        };
    }

    public static <T> T as(Class<T> type, Object value, String expected) {
        if (type.isInstance(value)) {
            return type.cast(value);
        }
        throw new OnwardException("expected " + expected + ", but found " + describe(value));
    }

    public static Handle handle(Object value) {
        return as(Handle.class, value, "a tensor");
    }

    /** A number, or the only element of a tensor, which may have to be read from the device. */
    public static Expr number(Context context, Object value) {
        return value instanceof Handle tensor
                ? widened(context.g().readScalar(tensor.read(context)))
                : as(Expr.class, value, "a number");
    }

    /** The items of a list or a tuple. */
    public static List<Object> items(Context context, Object value) {
        return value instanceof Tuple tuple
                ? tuple.items()
                : as(Items.class, value, "a list or a tuple").unrolled(context);
    }

    public static <T> List<T> limited(List<T> items) {
        length(items.size());
        return items;
    }

    /** The length of a list that is about to be made. */
    public static int length(long length) {
        if (length > LONGEST_LIST) {
            throw new OnwardException("a list of " + length + " items is past the limit of " + LONGEST_LIST);
        }
        return (int) Math.max(length, 0);
    }

    public static String describe(Object value) {
        return switch (value) {
            case Handle tensor -> tensor.type().toString();
            case Expr number ->
                number.type() == Scalar.BOOL ? "a bool" : number.type().isFloat() ? "a float" : "an int";
            case String _, Text _ -> "a string";
            case Items _ -> "a list";
            case Tuple _ -> "a tuple";
            case Dict _ -> "a dict";
            case Instance object -> "a " + object.className();
            case Pickled.None _ -> "None";
            case Pickled.Place _ -> "a device";
            default -> "no value";
        };
    }
}
