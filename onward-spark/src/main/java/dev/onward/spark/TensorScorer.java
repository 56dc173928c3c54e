package dev.onward.spark;

import dev.onward.Inspection;
import dev.onward.Method;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import java.io.Serial;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/**
 * Runs a model on columns of numbers, arrays or vectors. A row is one item along the first axis of each of the model's
 * inputs and outputs.
 *
 * <pre>{@code
 * new TensorScorer().setModel("model.onnx").setInputCols("features").setOutputCols("logits").transform(rows);
 * }</pre>
 */
public final class TensorScorer extends Scorer<TensorScorer> {
    @Serial
    private static final long serialVersionUID = 1;

    private final StringArrayParam inputCols;
    private final StringArrayParam outputCols;

    public TensorScorer() {
        this(Identifiable.randomUID("tensorScorer"));
    }

    public TensorScorer(String uid) {
        super(uid);
        this.inputCols = new StringArrayParam(this, "inputCols", "the columns for the model's inputs, in their order");
        this.outputCols = new StringArrayParam(this, "outputCols", "the columns for the model's first outputs");
    }

    /** Reads a saved scorer. */
    public static MLReader<TensorScorer> read() {
        return new DefaultParamsReader<>();
    }

    public StringArrayParam inputCols() {
        return inputCols;
    }

    /** In the order of the model's inputs. By default the columns have the names of those that it needs. */
    public TensorScorer setInputCols(String... names) {
        return with(inputCols, names.clone());
    }

    public StringArrayParam outputCols() {
        return outputCols;
    }

    /** For as many of the model's outputs, from the first on. By default each output has a column of its name. */
    public TensorScorer setOutputCols(String... names) {
        return with(outputCols, names.clone());
    }

    private Method method() {
        Inspection model = Inspection.of(modelFile());
        if (model.refused()) {
            throw new OnwardException(modelFile() + ": it has unsupported operators: " + model.unsupported());
        }
        return model.methods().stream()
                .filter(method -> method.name().equals(Method.FORWARD))
                .findFirst()
                .orElseThrow(() -> new OnwardException(modelFile() + ": expected a method 'forward', but found none"));
    }

    @Override
    List<String> inputs() {
        return given(inputCols)
                .map(List::of)
                .orElseGet(() -> method().inputs().stream()
                        .filter(port -> !port.optional())
                        .map(Port::name)
                        .toList());
    }

    @Override
    List<StructField> results(List<StructField> inputs) {
        Method method = method();
        List<Port> ports = method.inputs();
        if (inputs.isEmpty()
                || inputs.size() > ports.size()
                || !ports.stream().skip(inputs.size()).allMatch(Port::optional)) {
            throw new OnwardException("expected a column for each of " + ports + ", but found " + inputs.size());
        }
        IntStream.range(0, inputs.size()).forEach(i -> InputCells.check(inputs.get(i), ports.get(i)));
        List<Port> outputs = method.outputs();
        List<String> names = given(outputCols)
                .map(List::of)
                .orElse(outputs.stream().map(Port::name).toList());
        if (names.size() > outputs.size()) {
            throw new OnwardException("expected at most a column for each of " + outputs + ", but found " + names);
        }
        return IntStream.range(0, names.size())
                .mapToObj(i -> DataTypes.createStructField(names.get(i), OutputCells.type(outputs.get(i)), true))
                .toList();
    }

    @Override
    Engine.Opener opener(int batch) {
        int outputs = given(outputCols).map(names -> names.length).orElse(Integer.MAX_VALUE);
        return (file, options) -> new TensorEngine(Model.load(file, options), batch, outputs);
    }
}
