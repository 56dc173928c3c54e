package dev.onward.spark;

import dev.onward.OnwardException;
import dev.onward.Precision;
import java.io.Serial;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.OptionConverters;

/**
 * Adds a model's results to each row, and a column that says why a row has none. The model is sent to each executor
 * and loaded there once, for the GPU that Spark has assigned or else for the CPU.
 *
 * @param <T> the scorer's own class, which its setters return
 */
public abstract class Scorer<T extends Scorer<T>> extends Transformer implements DefaultParamsWritable {
    @Serial
    private static final long serialVersionUID = 1;

    private final String uid;
    private final Param<String> model;
    private final StringArrayParam extraFiles;
    private final Param<String> errorCol;
    private final IntParam batchSize;
    private final Param<String> precision;
    private transient volatile @Nullable Shipment sent;

    Scorer(String uid) {
        this.uid = uid;
        this.model = new Param<>(uid, "model", "the model's file, on the driver");
        this.extraFiles = new StringArrayParam(this, "extraFiles", "other files that it needs, relative to its folder");
        this.errorCol = new Param<>(uid, "errorCol", "the column that says why a row has no result");
        this.batchSize = new IntParam(uid, "batchSize", "how many rows run at once", ParamValidators.gt(0));
        this.precision = new Param<>(
                uid,
                "precision",
                "the precision on a GPU",
                ParamValidators.inArray(Arrays.stream(Precision.values())
                        .map(Precision::toString)
                        .toList()));
    }

    @Override
    public String uid() {
        return uid;
    }

    public Param<String> model() {
        return model;
    }

    /** The model's file, on the driver. */
    public T setModel(String file) {
        return with(model, file);
    }

    public StringArrayParam extraFiles() {
        return extraFiles;
    }

    /**
     * Files that the model needs, relative to its folder. The hub's configuration files go along anyway, and so do
     * those whose names start with the model's, such as {@code model.onnx.data}.
     */
    public T setExtraFiles(String... names) {
        return with(extraFiles, names.clone());
    }

    public Param<String> errorCol() {
        return errorCol;
    }

    /** By default {@code error}. */
    public T setErrorCol(String name) {
        return with(errorCol, name);
    }

    public IntParam batchSize() {
        return batchSize;
    }

    public T setBatchSize(int rows) {
        return with(batchSize, rows);
    }

    public Param<String> precision() {
        return precision;
    }

    /** {@code fp32}, {@code tf32}, {@code fp16} or {@code bf16}. By default the model's own types. */
    public T setPrecision(String name) {
        return with(precision, name);
    }

    @SuppressWarnings("unchecked")
    final <V> T with(Param<V> param, V value) {
        return (T) set(param, value);
    }

    final <V> Optional<V> given(Param<V> param) {
        return OptionConverters.toJava(get(param));
    }

    final <V> V required(Param<V> param) {
        return given(param)
                .orElseThrow(() -> new OnwardException("expected " + param.name() + " to be set: " + param.doc()));
    }

    final Path modelFile() {
        return Path.of(required(model));
    }

    /** The columns that a row's engine takes, in order. */
    abstract List<String> inputs();

    /** Checks the input columns, and returns those that an engine fills. */
    abstract List<StructField> results(List<StructField> inputs);

    /** @param batch the number of rows at once, or 0 for the engine to choose */
    abstract Engine.Opener opener(int batch);

    @Override
    public StructType transformSchema(StructType schema) {
        StructField error = DataTypes.createStructField(given(errorCol).orElse("error"), DataTypes.StringType, true);
        List<StructField> added = results(inputs().stream().map(schema::apply).toList());
        StructType whole = schema;
        for (StructField field : Stream.concat(added.stream(), Stream.of(error)).toList()) {
            if (Arrays.stream(whole.fieldNames()).anyMatch(field.name()::equalsIgnoreCase)) {
                throw new OnwardException("expected a new name for a column, but there is one called " + field.name());
            }
            whole = whole.add(field);
        }
        return whole;
    }

    @Override
    public Dataset<Row> transform(Dataset<?> rows) {
        StructType schema = transformSchema(rows.schema());
        Shipment shipment = Shipment.send(
                JavaSparkContext.fromSparkContext(rows.sparkSession().sparkContext()),
                modelFile(),
                given(extraFiles).map(List::of).orElse(List.of()),
                sent);
        sent = shipment;
        Precision wanted = Arrays.stream(Precision.values())
                .filter(each -> given(precision).equals(Optional.of(each.toString())))
                .findFirst()
                .orElse(Precision.MODEL);
        Scoring scoring = new Scoring(
                new Engines.Order(
                        extractParamMap().toString(),
                        shipment,
                        wanted,
                        opener(given(batchSize).map(Integer.class::cast).orElse(0))),
                inputs().stream().map(rows.schema()::fieldIndex).toList(),
                schema.size());
        return rows.toDF().mapPartitions(scoring, Encoders.row(schema));
    }

    @Override
    public T copy(ParamMap extra) {
        return defaultCopy(extra);
    }
}
