package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Failure;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The table of operators, which TorchScript and .pt2 share. */
public final class Aten {
    private static final Table TABLE = new Table();

    static {
        NumberOperators.register(TABLE);
        ContainerOperators.register(TABLE);
        PropertyOperators.register(TABLE);
        UnaryOperators.register(TABLE);
        BinaryOperators.register(TABLE);
        FactoryOperators.register(TABLE);
        ViewOperators.register(TABLE);
        ShapeOperators.register(TABLE);
        IndexOperators.register(TABLE);
        ReductionOperators.register(TABLE);
        LinearOperators.register(TABLE);
        WindowOperators.register(TABLE);
        NormOperators.register(TABLE);
        ImageOperators.register(TABLE);
        AttentionOperators.register(TABLE);
        RecurrentOperators.register(TABLE);
        SignalOperators.register(TABLE);
        QuantisedOperators.register(TABLE);
    }

    private Aten() {}

    /** The table's name for a function as code spells it, such as {@code relu} for {@code torch.relu}. */
    public static String unqualified(String function) {
        return isReplaced(function)
                ? ImageOperators.NMS_BY_CLASS
                : function.replaceFirst("^(torch|ops\\.(aten|prim)|ops)\\.", "");
    }

    /** Whether a function that a file carries runs as an operator. Torchvision's has a turn of a loop for each class. */
    public static boolean isReplaced(String function) {
        return function.equals("__torch__.torchvision.ops.boxes._batched_nms_vanilla");
    }

    /** PyTorch's own name for an operator, such as {@code aten::relu}. */
    public static String qualified(String name) {
        return name.contains(".") ? name.replace(".", "::") : "aten::" + name;
    }

    public static boolean has(String name) {
        return TABLE.has(plain(name));
    }

    /** The operator of the table that an in-place one stands for, or else the name itself. */
    private static String plain(String name) {
        if (TABLE.has(name) || !name.matches("\\w*[a-z0-9]_|__i[a-z]+__")) {
            return name;
        }
        String plain = name.startsWith("__i") ? "__" + name.substring(3) : name.substring(0, name.length() - 1);
        return TABLE.has(plain) ? plain : name;
    }

    /** Calls an operator. One whose name ends in an underscore is the plain one, written back to its first argument. */
    public static Object call(Context context, String name, List<Object> arguments, Map<String, Object> keywords) {
        String plain = plain(name);
        if (!plain.equals(name) && !arguments.isEmpty()) {
            Object result = call(context, plain, arguments, keywords);
            if (arguments.getFirst() instanceof Handle self && result != self) {
                self.write(context, Values.handle(result).read(context));
                return self;
            }
            if (arguments.getFirst() instanceof Items self && result instanceof Items items) {
                self.slot().set(items.slot().get());
                return self;
            }
            return result;
        }
        if (!TABLE.has(name)) {
            throw new OnwardException("the operator " + qualified(name) + " is not supported");
        }
        try {
            Object result = wrap(context, TABLE.apply(context, name, arguments, keywords));
            return QuantisedOperators.keepCoding(context, name, arguments, result);
        } catch (Failure e) {
            throw e;
        } catch (OnwardException e) {
            throw new OnwardException(
                    e.getMessage() + "\n  arguments: "
                            + arguments.stream().map(Values::describe).collect(Collectors.joining(", ")),
                    e);
        }
    }

    /** An operator may return graph values, sizes, Java numbers and Java lists. */
    private static Object wrap(Context context, Object result) {
        return switch (result) {
            case Val value -> context.tensor(value);
            case Dim size -> size.to(I64);
            case List<?> items ->
                context.list(Values.limited(items).stream()
                        .map(item -> wrap(context, item))
                        .toList());
            case Tuple tuple ->
                new Tuple(
                        tuple.items().stream().map(item -> wrap(context, item)).toList(), tuple.fields());
            default -> Values.literal(result);
        };
    }
}
