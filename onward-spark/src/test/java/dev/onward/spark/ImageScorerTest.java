package dev.onward.spark;

import static dev.onward.spark.Cluster.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.vision.Box;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Drawing;
import dev.onward.vision.Image;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Cluster.class)
class ImageScorerTest {
    private static final Path MODEL = Path.of("../examples/shapes/detector.onnx");
    private static final Path SCENE = Path.of("../examples/shapes/scene.jpg");
    private static final int ROWS = 24;
    private static final int CUT_OFF = 5;
    private static final int MISSING = 6;

    /** The top of the scene, at a height of its own for each row. */
    private static List<byte[]> files() {
        Image scene = Image.read(SCENE);
        List<byte[]> files = new ArrayList<>();
        for (int i = 0; i < ROWS; i++) {
            Image top = Image.frame(
                    scene.pixels().data(), scene.width(), scene.height() - 12 * i, 3 * scene.width(), PixelFormat.RGB);
            files.add(Drawing.on(top).encode("jpg"));
        }
        files.set(CUT_OFF, Arrays.copyOf(files.get(CUT_OFF), 2000));
        files.set(MISSING, null);
        return files;
    }

    private static Detection detection(Row found) {
        Row box = found.getAs("box");
        return new Detection(
                found.getAs("label"),
                found.<Integer>getAs("index"),
                found.<Float>getAs("score"),
                new Box(box.getAs("left"), box.getAs("top"), box.getAs("right"), box.getAs("bottom")));
    }

    @Test
    void resultsAreTheLibrarysAlthoughRowsAreBadAndAnExecutorIsLost(@TempDir Path folder) throws IOException {
        List<byte[]> files = files();
        Dataset<Row> images = SPARK.createDataFrame(
                        IntStream.range(0, ROWS)
                                .mapToObj(i -> RowFactory.create(i, files.get(i)))
                                .toList(),
                        StructType.fromDDL("id int, content binary"))
                .repartition(4);
        Path model = Files.copy(MODEL, folder.resolve("shapes.onnx"));
        ImageScorer scorer = new ImageScorer()
                .setModel(model.toString())
                .setTask("detect")
                .setBatchSize(4)
                .setOptions(options -> options.withMost(5));
        List<Row> scored = scorer.transform(images).drop("content").collectAsList();
        assertThat(scored).hasSize(ROWS);
        try (Detector detector =
                Detector.load(MODEL, TaskOptions.on(Device.cpu()).withMost(5).withBatch(4))) {
            for (Row row : scored) {
                int id = row.getInt(0);
                if (id == CUT_OFF || id == MISSING) {
                    assertThat(row.isNullAt(1)).isTrue();
                    assertThat(row.<String>getAs("error"))
                            .contains(id == MISSING ? "content, but found null" : "cut off");
                } else {
                    assertThat(row.<String>getAs("error")).isNull();
                    assertThat(row.<Row>getList(1).stream().map(ImageScorerTest::detection))
                            .isNotEmpty()
                            .containsExactlyElementsOf(detector.run(Image.decode(files.get(id))));
                }
            }
        }

        Dataset<Row> again = scorer.transform(images).drop("content");
        // The next executor can have the model only from Spark.
        Files.delete(model);
        String marker = folder.resolve("lost").toString();
        FilterFunction<Row> endsTheExecutorOnce = row -> {
            if (row.getInt(0) == ROWS / 2 && Path.of(marker).toFile().createNewFile()) {
                Runtime.getRuntime().halt(1);
            }
            return true;
        };
        assertThat(again.filter(endsTheExecutorOnce).collectAsList()).containsExactlyInAnyOrderElementsOf(scored);
        assertThat(Cluster.loads("shapes.onnx")).containsExactly(1L, 1L);
    }

    @Test
    void aSavedScorerKeepsItsSettings(@TempDir Path folder) throws IOException {
        String saved = folder.resolve("scorer").toString();
        new ImageScorer()
                .setModel("masks.onnx")
                .setTask("segment")
                .setOutputCol("found")
                .write()
                .session(SPARK)
                .save(saved);
        StructType schema = ImageScorer.read().load(saved).transformSchema(StructType.fromDDL("content binary"));
        assertThat(schema.fieldNames()).containsExactly("content", "found", "error");
        assertThat(schema.apply("found").dataType().catalogString())
                .contains("mask:struct<width:int,height:int,runs:array<int>>");
    }

    @Test
    void aWrongSetUpFailsOnTheDriver() {
        ImageScorer scorer = new ImageScorer().setTask("classify");
        assertThatThrownBy(() -> scorer.transformSchema(StructType.fromDDL("content string")))
                .hasMessageContaining("content, but found string");
        assertThatThrownBy(() -> scorer.transformSchema(StructType.fromDDL("content binary, Error int")))
                .hasMessageContaining("one called error");
        assertThatThrownBy(() -> scorer.setTask("count")).hasMessageContaining("count");
        Dataset<Row> none = SPARK.createDataFrame(List.of(), StructType.fromDDL("content binary"));
        assertThatThrownBy(() -> scorer.transform(none)).hasMessageContaining("expected model to be set");
        assertThatThrownBy(() -> scorer.setModel("absent.onnx").transform(none))
                .hasMessageContaining("absent.onnx: expected a file on the driver");
    }

    @Test
    void theGpuIsTheOneThatSparkAssigns() {
        assertThat(Engines.device(Map.of())).isEqualTo(Device.cpu());
        assertThat(Engines.device(Map.of("gpu", new ResourceInformation("gpu", new String[] {"3", "1"}))))
                .isEqualTo(Device.cuda(3));
        assertThatThrownBy(() -> Engines.device(Map.of("gpu", new ResourceInformation("gpu", new String[] {"MIG-a"}))))
                .hasMessageContaining("by its number");
    }
}
