package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ElementType.STRING;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Elements;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Operands;
import dev.onward.ops.Texts;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;

/** The operators of ai.onnx.ml that read or make dictionaries, which exist only on the host. */
final class DictionaryOperators {
    private DictionaryOperators() {}

    static void register(Operators ml) {
        ml.add("ZipMap", 1, DictionaryOperators::zip);
        ml.add("DictVectorizer", 1, DictionaryOperators::vectorise);
        ml.add("CastMap", 1, DictionaryOperators::cast);
    }

    private static Val zip(NodeContext n) {
        List<Object> labels = Tables.keys(Tables.first(n, "classlabels_strings", "classlabels_int64s"));
        Val scores = Tables.features(n);
        Operands.requireShape(n.g(), "a score for each label", scores, scores.dim(0), Dim.of(labels.size()));
        return n.g().host(List.of(scores), List.of(Type.Other.HOST), inputs -> {
                    float[] all = ((Tensor) inputs.getFirst()).toFloatArray();
                    List<Value> rows = new ArrayList<>();
                    for (int at = 0; at < all.length; ) {
                        Map<Object, Value> row = new LinkedHashMap<>();
                        for (Object label : labels) {
                            row.put(label, Tensor.of(new float[] {all[at++]}));
                        }
                        rows.add(new Value.Dictionary(row));
                    }
                    return List.of(new Value.Sequence(rows));
                })
                .getFirst();
    }

    private static Val vectorise(NodeContext n) {
        List<Object> keys = Tables.keys(Tables.first(n, "string_vocabulary", "int64_vocabulary"));
        return row(n, Type.Other.UNKNOWN, entries -> row(entries, keys, ""));
    }

    private static Val cast(NodeContext n) {
        ElementType type = switch (n.choice("cast_to", "TO_FLOAT", "TO_STRING", "TO_INT64")) {
            case "TO_STRING" -> STRING;
            case "TO_INT64" -> INT64;
            default -> FLOAT32;
        };
        boolean dense = n.choice("map_form", "DENSE", "SPARSE").equals("DENSE");
        int width = n.positive("max_map", 1);
        return row(
                n,
                new Type.Array(
                        type, List.of(Dim.ONE, dense ? Symbol.size("keys").dim() : Dim.of(width))),
                entries -> {
                    List<?> keys = dense
                            ? entries.keySet().stream().sorted().toList()
                            : LongStream.range(0, width).boxed().toList();
                    return Texts.convert(row(entries, keys, "0"), type);
                });
    }

    private static Val row(NodeContext n, Type type, Function<Map<Object, Value>, Tensor> function) {
        return n.g().host(List.of(n.input(0)), List.of(type), inputs -> {
                    if (!(inputs.getFirst() instanceof Value.Dictionary(var entries))
                            || !entries.values().stream()
                                    .allMatch(value -> value instanceof Tensor one && one.count() == 1)
                            || entries.values().stream()
                                            .map(value -> ((Tensor) value).type())
                                            .distinct()
                                            .count()
                                    > 1
                            || entries.keySet().stream()
                                            .map(Object::getClass)
                                            .distinct()
                                            .count()
                                    > 1) {
                        throw new OnwardException(
                                "expected a dictionary of single values, with one type of key and one of value");
                    }
                    return List.of(function.apply(entries));
                })
                .getFirst();
    }

    /** The values under some keys as [1, keys], with zero or a blank text where there is none. */
    private static Tensor row(Map<Object, Value> entries, List<?> keys, String blank) {
        ElementType type = entries.values().stream()
                .map(value -> ((Tensor) value).type())
                .findFirst()
                .orElse(FLOAT32);
        if (type == STRING) {
            return Tensor.of(
                    keys.stream()
                            .map(key -> entries.get(key) instanceof Tensor text
                                    ? text.strings().getFirst()
                                    : blank)
                            .toList(),
                    1,
                    keys.size());
        }
        var data = Elements.allocate(type, keys.size());
        for (int i = 0; i < keys.size(); i++) {
            if (entries.get(keys.get(i)) instanceof Tensor number) {
                data.asSlice((long) i * type.bytes()).copyFrom(number.data());
            }
        }
        return Tensor.wrap(type, data, 1, keys.size());
    }
}
