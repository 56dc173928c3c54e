package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Text;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Operators by name, each with one or more overloads, of which the first that fits runs. An overload is declared as
 * {@code "self:tensor, dim=0, *rest"}: names, with a kind where that tells overloads apart, and defaults.
 */
final class Table {
    /** Where and how a tensor is stored changes no value. */
    private static final Set<String> IGNORED =
            Set.of("layout", "device", "pin_memory", "memory_format", "requires_grad", "non_blocking");

    @FunctionalInterface
    interface Operator {
        Object apply(Call call);
    }

    private record Parameter(
            String name,
            Predicate<Object> accepts,
            @Nullable Object absent) {}

    private record Overload(List<Parameter> parameters, boolean takesMore, Operator operator) {
        @Nullable
        List<Object> bind(List<Object> arguments, Map<String, Object> keywords) {
            if (arguments.size() > parameters.size() && !takesMore) {
                return null;
            }
            Map<String, Object> unused = new LinkedHashMap<>(keywords);
            List<Object> bound = new ArrayList<>(arguments);
            for (int i = 0; i < parameters.size(); i++) {
                Parameter parameter = parameters.get(i);
                if (i == bound.size()) {
                    Object value =
                            unused.containsKey(parameter.name) ? unused.remove(parameter.name) : parameter.absent;
                    value = value == null ? takeMisnamed(unused) : value;
                    if (value == null) {
                        return null;
                    }
                    bound.add(value);
                }
                if (!parameter.accepts.test(bound.get(i)) && !bound.get(i).equals(parameter.absent)) {
                    return null;
                }
            }
            return IGNORED.containsAll(unused.keySet()) ? bound : null;
        }

        /**
         * Early .pt2 files pass everything by name, in order. Operators that share a line here differ in what they call
         * their required arguments, so the first unknown name is the next of those.
         */
        private @Nullable Object takeMisnamed(Map<String, Object> unused) {
            return unused.keySet().stream()
                    .filter(name ->
                            !IGNORED.contains(name) && parameters.stream().noneMatch(known -> known.name.equals(name)))
                    .findFirst()
                    .map(unused::remove)
                    .orElse(null);
        }
    }

    private final Map<String, List<Overload>> overloads = new HashMap<>();

    /** Adds an overload under several names, which spaces separate. */
    void add(String names, String signature, Operator operator) {
        List<Parameter> parameters = Arrays.stream(signature.split(", ", -1))
                .filter(part -> !part.isEmpty() && !part.startsWith("*"))
                .map(Table::parameter)
                .toList();
        for (String name : names.split(" ", -1)) {
            overloads
                    .computeIfAbsent(name, _ -> new ArrayList<>())
                    .add(new Overload(parameters, signature.contains("*"), operator));
        }
    }

    private static Parameter parameter(String text) {
        String[] halves = text.split("=", -1);
        String[] named = halves[0].split(":", -1);
        return new Parameter(
                named[0],
                named.length == 1 ? _ -> true : kind(named[1]),
                halves.length == 1 ? null : literal(halves[1]));
    }

    private static Predicate<Object> kind(String name) {
        return switch (name) {
            case "tensor" -> Handle.class::isInstance;
            case "number" -> Expr.class::isInstance;
            case "int" -> value -> value instanceof Expr number && number.type() == I64;
            case "bool" -> value -> value instanceof Expr number && number.type() == Scalar.BOOL;
            case "list" -> value -> value instanceof Items || value instanceof Tuple;
            case "dict" -> Dict.class::isInstance;
            case "str" -> value -> value instanceof String || value instanceof Text;
            case "complex" -> SignalOperators.Complex.class::isInstance;
            default -> throw new IllegalArgumentException(name);
        };
    }

    private static Object literal(String text) {
        if (text.matches("-?\\d.*")) {
            return text.matches("-?\\d+")
                    ? Values.integer(Long.parseLong(text))
                    : Expr.of(F64, Double.parseDouble(text));
        }
        return switch (text) {
            case "None" -> Values.NONE;
            case "True", "False" -> Expr.of(text.equals("True"));
            default -> text;
        };
    }

    boolean has(String name) {
        return overloads.containsKey(name);
    }

    Object apply(Context context, String name, List<Object> arguments, Map<String, Object> keywords) {
        for (Overload overload : overloads.getOrDefault(name, List.of())) {
            List<Object> bound = overload.bind(arguments, keywords);
            if (bound != null) {
                return overload.operator.apply(new Call(context, name, bound));
            }
        }
        throw new OnwardException("this form of " + name + " is not supported"
                + (keywords.isEmpty() ? "" : "; its keywords are " + keywords.keySet()));
    }
}
