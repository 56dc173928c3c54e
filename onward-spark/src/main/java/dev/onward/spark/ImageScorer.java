package dev.onward.spark;

import dev.onward.Device;
import dev.onward.OnwardException;
import dev.onward.vision.TaskOptions;
import java.io.Serial;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/**
 * Classifies, detects or segments a column of image files' bytes, as the commands of those names do.
 *
 * <pre>{@code
 * Dataset<Row> images = spark.read().format("binaryFile").load("photos");
 * Dataset<Row> found = new ImageScorer().setModel("yolo11n.onnx").setTask("detect").transform(images);
 * }</pre>
 */
public final class ImageScorer extends Scorer<ImageScorer> {
    @Serial
    private static final long serialVersionUID = 1;

    private static final int GPU_BATCH = 8;

    /** Adds to the options of a task. It runs on the executors, so what it refers to has to be serialisable. */
    @FunctionalInterface
    public interface Options extends UnaryOperator<TaskOptions>, Serializable {}

    private final Param<String> task;
    private final Param<String> inputCol;
    private final Param<String> outputCol;
    private final Param<Options> options;

    public ImageScorer() {
        this(Identifiable.randomUID("imageScorer"));
    }

    public ImageScorer(String uid) {
        super(uid);
        this.task = new Param<>(
                uid,
                "task",
                "classify, detect or segment",
                ParamValidators.inArray(List.of("classify", "detect", "segment")));
        this.inputCol = new Param<>(uid, "inputCol", "the column of image files' bytes");
        this.outputCol = new Param<>(uid, "outputCol", "the column of results");
        this.options = new Param<>(uid, "options", "what is added to the task's options");
    }

    /** Reads a saved scorer. */
    public static MLReader<ImageScorer> read() {
        return new DefaultParamsReader<>();
    }

    public Param<String> task() {
        return task;
    }

    /** {@code classify}, {@code detect} or {@code segment}. */
    public ImageScorer setTask(String name) {
        return with(task, name);
    }

    public Param<String> inputCol() {
        return inputCol;
    }

    /** By default {@code content}, as Spark's {@code binaryFile} source names it. */
    public ImageScorer setInputCol(String name) {
        return with(inputCol, name);
    }

    public Param<String> outputCol() {
        return outputCol;
    }

    /** By default {@code results}. */
    public ImageScorer setOutputCol(String name) {
        return with(outputCol, name);
    }

    public Param<Options> options() {
        return options;
    }

    /** Such as {@code options -> options.withScore(0.5)}. A scorer that has these cannot be saved. */
    public ImageScorer setOptions(Options change) {
        return with(options, change);
    }

    private ImageTask kind() {
        return ImageTask.valueOf(required(task).toUpperCase(Locale.ROOT));
    }

    @Override
    List<String> inputs() {
        return List.of(given(inputCol).orElse("content"));
    }

    @Override
    List<StructField> results(List<StructField> inputs) {
        StructField input = inputs.getFirst();
        if (!input.dataType().equals(DataTypes.BinaryType)) {
            throw new OnwardException("expected the bytes of image files in the column " + input.name() + ", but found "
                    + input.dataType().simpleString());
        }
        return List.of(DataTypes.createStructField(given(outputCol).orElse("results"), kind().type(), true));
    }

    @Override
    Engine.Opener opener(int batch) {
        ImageTask kind = kind();
        Options change = given(options).orElse(same -> same);
        return (model, load) -> {
            int rows = batch > 0 ? batch : load.device().kind() == Device.Kind.CUDA ? GPU_BATCH : 1;
            return kind.open(model, change.apply(TaskOptions.on(load).withBatch(rows)));
        };
    }
}
