package dev.onward.server;

import dev.onward.Device;
import dev.onward.Inspection;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A model under the name that clients call it by.
 *
 * @param batchRows the most rows that waiting requests are joined to; with 1 each request runs alone
 * @param pads whether a batch is filled up to a power of two, so that few shapes occur
 */
public record ServedModel(String name, Model model, int batchRows, boolean pads) {
    public static final int MOST_ROWS = 1024;
    /** So many rows take less time than another call. */
    private static final int FREE_PADDING = 2;

    public ServedModel {
        ServerOptions.requireWithin(batchRows, MOST_ROWS, "rows in a batch");
        for (Port port : model.inputs()) {
            if (port.kind() == Port.Kind.OTHER && !port.optional()) {
                throw new OnwardException(name + " cannot be served: the protocol cannot carry its input " + port);
            }
        }
        for (Port port :
                Stream.concat(model.inputs().stream(), model.outputs().stream()).toList()) {
            if (batchRows > 1 && !mayHaveRows(port)) {
                throw new OnwardException(name + " cannot be batched: expected tensors whose first size is free, but"
                        + " found " + port + "; export it with a dynamic batch axis");
            }
        }
    }

    private static boolean mayHaveRows(Port port) {
        List<Port.Size> shape = port.shape();
        return port.kind() == Port.Kind.TENSOR
                && (shape == null || (!shape.isEmpty() && !shape.getFirst().isFixed()));
    }

    /** A GPU's fastest kernels are for exact shapes, so there a model that batches is compiled for each batch size. */
    public static ServedModel load(String name, Path file, LoadOptions options, int batchRows) {
        boolean pads = batchRows > 1 && options.device().kind() == Device.Kind.CUDA;
        Model model = Model.load(file, pads ? withBatchShapes(file, options, batchRows) : options);
        try {
            return new ServedModel(name, model, batchRows, pads);
        } catch (RuntimeException e) {
            model.close();
            throw e;
        }
    }

    private static LoadOptions withBatchShapes(Path file, LoadOptions options, int batchRows) {
        List<Port> inputs = Inspection.of(file, options.limits()).methods().stream()
                .filter(method -> method.name().equals(options.method()))
                .flatMap(method -> method.inputs().stream())
                .toList();
        if (inputs.isEmpty() || !inputs.stream().allMatch(ServedModel::isFreeOnlyInRows)) {
            return options;
        }
        LoadOptions exact = options;
        for (int rows = 1; rows < 2 * batchRows; rows *= 2) {
            exact = exact.withShapes(shapes(inputs, Math.min(rows, batchRows)));
        }
        return exact;
    }

    private static boolean isFreeOnlyInRows(Port port) {
        return mayHaveRows(port)
                && port.shape() != null
                && port.shape().stream().skip(1).allMatch(Port.Size::isFixed);
    }

    private static Map<String, List<Long>> shapes(List<Port> inputs, long rows) {
        Map<String, List<Long>> shapes = new HashMap<>();
        for (Port port : inputs) {
            List<Long> shape = new ArrayList<>();
            for (Port.Size size : Objects.requireNonNull(port.shape())) {
                shape.add(size.isFixed() ? size.value() : rows);
            }
            shapes.put(port.name(), shape);
        }
        return shapes;
    }

    boolean batches() {
        return batchRows > 1;
    }

    /** How many of the waiting rows to run now. Padding costs as much as rows do, so little of it is worthwhile. */
    int worthTaking(int rows) {
        int padded = padded(rows);
        return padded - rows <= Math.max(FREE_PADDING, padded / 8) ? rows : Integer.highestOneBit(rows);
    }

    /** The rows that a batch runs with. */
    int padded(int rows) {
        return pads ? Math.min(batchRows, Integer.highestOneBit(2 * rows - 1)) : rows;
    }
}
