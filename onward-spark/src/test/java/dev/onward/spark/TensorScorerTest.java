package dev.onward.spark;

import static dev.onward.spark.Cluster.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

@ExtendWith(Cluster.class)
class TensorScorerTest {
    private static final String LIFE = "../examples/life/model.onnx";
    private static final String DETECTOR = "../examples/shapes/detector.onnx";

    /** Nested arrays as Java's lists. */
    private static Object plain(Object cell) {
        return cell instanceof Seq<?> items
                ? CollectionConverters.asJava(items).stream()
                        .map(TensorScorerTest::plain)
                        .toList()
                : cell;
    }

    @Test
    void nestedArraysOfAnySizeComeBackNested() {
        Dataset<Row> boards = SPARK.sql("""
                select * from values
                    (array(array(array(1, 1, 0), array(1, 0, 0)))),
                    (array(array(array(1, 1), array(1)))),
                    (array(array(array(1, null)))),
                    (array(array(array(1)), array(array(1)))),
                    (array(array(array(1)))) as boards(board)""");
        List<Row> rows = new TensorScorer().setModel(LIFE).transform(boards).collectAsList();
        assertThat(rows.getFirst().schema().fieldNames()).containsExactly("board", "before", "after", "error");
        assertThat(plain(rows.get(0).get(2))).isEqualTo(List.of(List.of(List.of(1f, 1f, 0f), List.of(1f, 1f, 0f))));
        assertThat(rows.get(1).getString(3)).contains("equal lengths, but found 2 and 1");
        assertThat(rows.get(2).getString(3)).contains("found a null");
        assertThat(rows.get(3).getString(3)).contains("[1, 2, 1, 1]");
        assertThat(plain(rows.get(4).get(2))).isEqualTo(List.of(List.of(List.of(0f))));
    }

    @Test
    void vectorsAreShapedAndBatchedAndEachRowGetsItsOwnResult() {
        List<double[]> inputs = new ArrayList<>(Stream.of(1, 2, 3, 4, 5)
                .map(seed -> new Random(seed).doubles(3 * 160 * 160).toArray())
                .toList());
        inputs.add(2, new double[7]);
        Dataset<Row> vectors = SPARK.createDataFrame(
                inputs.stream()
                        .map(values -> RowFactory.create(Vectors.dense(values)))
                        .toList(),
                new StructType().add("features", SQLDataTypes.VectorType()));
        List<Row> rows = new TensorScorer()
                .setModel(DETECTOR)
                .setInputCols("features")
                .setOutputCols("boxes")
                .setErrorCol("why")
                .setBatchSize(4)
                .transform(vectors.coalesce(1))
                .selectExpr("flatten(boxes)", "why")
                .collectAsList();
        assertThat(rows.get(2).getString(1)).contains("but found 7 values");
        try (Model model = Model.load(Path.of(DETECTOR))) {
            for (int i : new int[] {0, 1, 3, 4, 5}) {
                Tensor input = Tensor.of(inputs.get(i), 1, 3, 160, 160).convert(ElementType.FLOAT32);
                assertThat(rows.get(i).<Float>getList(0).stream()
                                .mapToDouble(value -> value)
                                .toArray())
                        .containsExactly(model.run(input).tensor(0).toDoubleArray(), within(1e-3));
            }
        }
    }

    @Test
    void columnsThatCannotFitAreRefusedOnTheDriver() {
        TensorScorer scorer = new TensorScorer().setModel(LIFE);
        assertThatThrownBy(() -> scorer.transformSchema(StructType.fromDDL("board array<string>")))
                .hasMessageContaining("found array<string>");
        assertThatThrownBy(() -> scorer.setInputCols("a", "a").transformSchema(StructType.fromDDL("a int")))
                .hasMessageContaining("but found 2");
    }

    @Test
    void integersAreNeverCutToFit() {
        Port bytes = Port.tensor("x", ElementType.UINT8, -1, 1);
        assertThat(InputCells.tensor(200.0, bytes, ElementType.FLOAT32))
                .isEqualTo(Tensor.of(ElementType.UINT8, new byte[] {(byte) 200}, 1, 1));
        for (Object cell : List.of(256, -1L, 1.5f)) {
            assertThatThrownBy(() -> InputCells.tensor(cell, bytes, ElementType.FLOAT32))
                    .hasMessageContaining("that uint8 can hold");
        }
    }

    @Test
    void anOutputThatIsNotDeclaredBringsItsShape() {
        Port open = new Port("y", Port.Kind.TENSOR, false, null, null);
        Row second = (Row) OutputCells.of(Tensor.of(new int[] {1, 2, 3, 4}, 2, 1, 2), open)[1];
        assertThat(OutputCells.type(open).catalogString())
                .isEqualTo("struct<shape:array<bigint>,values:array<double>>");
        assertThat((long[]) second.get(0)).containsExactly(1, 2);
        assertThat((double[]) second.get(1)).containsExactly(3, 4);
    }
}
