package dev.onward.spark;

import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Outputs;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Stacks rows of equal shapes along the first axis of a model's inputs, and cuts its outputs apart again. */
final class TensorEngine implements Engine<List<Tensor>> {
    private static final int FREE_BATCH = 16;

    private final Model model;
    private final List<Port> results;
    /** The size to which the model fixes its first axis, or 0. */
    private final int fixed;

    private final int batch;

    /** @param wanted the number of rows at once, or 0 to go by the model */
    TensorEngine(Model model, int wanted, int mostOutputs) {
        this.model = model;
        this.results = model.outputs().stream().limit(mostOutputs).toList();
        List<Port.Size> shape = model.inputs().getFirst().shape();
        this.fixed = shape != null && shape.getFirst().isFixed()
                ? (int) shape.getFirst().value()
                : 0;
        // A trace that declares no shapes may hold only for the batch that it was made with.
        this.batch = fixed > 0 ? fixed : wanted > 0 ? wanted : shape != null ? FREE_BATCH : 1;
    }

    @Override
    public int batch() {
        return batch;
    }

    @Override
    public List<Tensor> prepare(List<Object> cells) {
        return IntStream.range(0, cells.size())
                .mapToObj(i -> InputCells.tensor(cells.get(i), model.inputs().get(i), model.floatType()))
                .toList();
    }

    @Override
    public Object kind(List<Tensor> row) {
        return row.stream().map(Tensor::toString).toList();
    }

    @Override
    public List<List<Object>> run(List<List<Tensor>> rows) {
        List<List<Tensor>> padded = new ArrayList<>(rows);
        padded.addAll(Collections.nCopies(Math.max(0, fixed - rows.size()), rows.getFirst()));
        Outputs outputs = model.run(IntStream.range(0, rows.getFirst().size())
                .mapToObj(i -> Tensor.concatenate(
                        padded.stream().map(row -> row.get(i)).toList()))
                .toArray(Value[]::new));
        List<Object[]> columns = new ArrayList<>();
        for (Port port : results) {
            Tensor output = outputs.tensor(columns.size());
            if (output.rank() == 0 || output.size(0) != padded.size()) {
                throw new OnwardException("expected the output '" + port.name() + "' to have an item for each of "
                        + padded.size() + " rows, but found " + output);
            }
            columns.add(OutputCells.of(output, port));
        }
        return IntStream.range(0, rows.size())
                .mapToObj(row -> columns.stream().map(column -> column[row]).toList())
                .toList();
    }

    @Override
    public void close() {
        model.close();
    }
}
