package dev.onward.spark;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Turns a cell into a tensor whose first size is 1. A cell is a scalar, a vector, or arrays nested to any depth. */
final class InputCells {
    private final Port port;
    private final List<Long> sizes = new ArrayList<>(List.of(1L));
    private final List<Object> leaves = new ArrayList<>();

    private InputCells(Port port) {
        this.port = port;
    }

    /** Refuses a column of which no row could be right. */
    static void check(StructField column, Port port) {
        DataType leaf = column.dataType();
        while (leaf instanceof ArrayType array) {
            leaf = array.elementType();
        }
        boolean fits = port.type() == ElementType.STRING
                ? leaf.equals(DataTypes.StringType)
                : leaf instanceof NumericType
                        || leaf.equals(DataTypes.BooleanType)
                        || leaf.equals(SQLDataTypes.VectorType());
        if (!fits
                || port.kind() != Port.Kind.TENSOR
                || (port.shape() != null && port.shape().isEmpty())) {
            throw new OnwardException("expected the column " + column.name() + " to hold items along the first axis of "
                    + port + ", but found " + column.dataType().simpleString());
        }
    }

    /** @param floatType for numbers with a fraction, if the port declares no type */
    static Tensor tensor(Object cell, Port port, ElementType floatType) {
        InputCells reader = new InputCells(port);
        reader.add(cell, 1);
        return reader.tensor(floatType);
    }

    private void add(@Nullable Object value, int axis) {
        List<?> items = switch (value) {
            case null -> throw refusal("values", "a null");
            case Seq<?> array -> CollectionConverters.asJava(array);
            case Vector vector -> Arrays.stream(vector.toArray()).boxed().toList();
            default -> null;
        };
        if (items == null) {
            leaves.add(value);
            return;
        }
        if (axis == sizes.size()) {
            sizes.add((long) items.size());
        }
        if (sizes.get(axis) != items.size()) {
            throw refusal("arrays of equal lengths", sizes.get(axis) + " and " + items.size());
        }
        items.forEach(item -> add(item, axis + 1));
    }

    private Tensor tensor(ElementType floatType) {
        long[] shape = shape();
        if (port.type() == ElementType.STRING) {
            return Tensor.of(leaves.stream().map(String.class::cast).toList(), shape);
        }
        ElementType own = switch (leaves.isEmpty() ? 0.0 : leaves.getFirst()) {
            case Boolean _ -> ElementType.BOOL;
            case Byte _, Short _, Integer _, Long _ -> ElementType.INT64;
            default -> floatType;
        };
        ElementType type = Objects.requireNonNullElse(port.type(), own);
        List<Number> numbers = leaves.stream()
                .map(leaf -> leaf instanceof Boolean set ? (Number) (set ? 1 : 0) : (Number) leaf)
                .toList();
        Tensor given = own.isFloat()
                ? Tensor.of(numbers.stream().mapToDouble(Number::doubleValue).toArray(), shape)
                : Tensor.of(numbers.stream().mapToLong(Number::longValue).toArray(), shape);
        Tensor converted = given.convert(type);
        if (!type.isFloat() && !converted.convert(given.type()).equals(given)) {
            throw refusal("values that " + type + " can hold", "others");
        }
        return converted;
    }

    /** A scalar or a flat array takes the shape that the model declares, if that leaves one size free at most. */
    private long[] shape() {
        List<Port.Size> declared = port.shape();
        if (declared == null || declared.size() == sizes.size() || sizes.size() > 2) {
            return sizes.stream().mapToLong(Long::longValue).toArray();
        }
        long[] shape = declared.stream()
                .mapToLong(size -> size.isFixed() ? size.value() : -1)
                .toArray();
        shape[0] = 1;
        long known = Arrays.stream(shape).filter(size -> size >= 0).reduce(1, Math::multiplyExact);
        long free = Arrays.stream(shape).filter(size -> size < 0).count();
        if (free > 1 || (free == 0 ? leaves.size() != known : known == 0 || leaves.size() % known != 0)) {
            throw refusal("the values of one item of " + port.description(), leaves.size() + " values");
        }
        return Arrays.stream(shape)
                .map(size -> size < 0 ? leaves.size() / known : size)
                .toArray();
    }

    private OnwardException refusal(String expected, String found) {
        return new OnwardException("input '" + port.name() + "': expected " + expected + ", but found " + found);
    }
}
