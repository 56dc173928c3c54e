package dev.onward.spark;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * Turns an output into a cell for each item of its first axis: nested arrays, or a scalar. A column's type has to be
 * known beforehand, so where the model does not declare type and rank, a cell is a shape and a flat array of doubles.
 */
final class OutputCells {
    private OutputCells() {}

    static DataType type(Port port) {
        List<Port.Size> shape = port.shape();
        if (port.kind() != Port.Kind.TENSOR) {
            throw new OnwardException("expected a tensor for a column, but the model gives " + port);
        }
        if (shape == null || port.type() == null) {
            return DataType.fromDDL("struct<shape: array<bigint>, values: array<double>>");
        }
        DataType type = switch (port.type()) {
            case STRING -> DataTypes.StringType;
            case BOOL -> DataTypes.BooleanType;
            case FLOAT64 -> DataTypes.DoubleType;
            case UINT64 -> DataTypes.createDecimalType(20, 0);
            default -> port.type().isFloat() ? DataTypes.FloatType : DataTypes.LongType;
        };
        for (int axis = 1; axis < shape.size(); axis++) {
            type = DataTypes.createArrayType(type, false);
        }
        return type;
    }

    static Object[] of(Tensor output, Port port) {
        long[] shape = output.shape();
        if (port.shape() == null || port.type() == null) {
            double[] values = output.toDoubleArray();
            int each = values.length / (int) shape[0];
            return IntStream.range(0, (int) shape[0])
                    .mapToObj(row -> RowFactory.create(
                            Arrays.copyOfRange(shape, 1, shape.length),
                            Arrays.copyOfRange(values, row * each, (row + 1) * each)))
                    .toArray();
        }
        if (output.rank() != port.shape().size()) {
            throw new OnwardException("expected the output " + port + ", but found " + output);
        }
        Object[] cells = elements(output.convert(port.type()));
        for (int axis = shape.length - 1; axis > 0; axis--) {
            Object[] items = cells;
            int size = (int) shape[axis];
            cells = new Object[(int) Arrays.stream(shape, 0, axis).reduce(1, Math::multiplyExact)];
            Arrays.setAll(cells, i -> Arrays.copyOfRange(items, i * size, (i + 1) * size));
        }
        return cells;
    }

    private static Object[] elements(Tensor tensor) {
        if (tensor.type() == ElementType.STRING) {
            return tensor.strings().toArray();
        }
        if (tensor.type().isFloat()) {
            return Arrays.stream(tensor.toDoubleArray())
                    .mapToObj(value -> tensor.type() == ElementType.FLOAT64 ? (Object) value : (Object) (float) value)
                    .toArray();
        }
        return Arrays.stream(tensor.toLongArray())
                .<Object>mapToObj(value -> switch (tensor.type()) {
                    case BOOL -> value != 0;
                    case UINT64 -> new BigDecimal(Long.toUnsignedString(value));
                    default -> value;
                })
                .toArray();
    }
}
