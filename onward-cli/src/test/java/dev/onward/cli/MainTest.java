package dev.onward.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands as a user calls them. In an argument, @ stands for a folder that holds the example and broken files. */
class MainTest {
    private static final Path EXAMPLE = Path.of("../examples/life");
    private static final Tensor GLIDER = OnnxValues.readTensor(EXAMPLE.resolve("test_data_set_0/input_0.pb"));
    private static final Tensor MOVED = OnnxValues.readTensor(EXAMPLE.resolve("test_data_set_0/output_1.pb"));

    @TempDir
    Path folder;

    private record Result(int status, String out, String err) {}

    private Result onward(String line) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] args = Arrays.stream(line.split(" ", -1))
                .filter(arg -> !arg.isEmpty())
                .map(arg -> arg.replace("@", folder + "/"))
                .toArray(String[]::new);
        int status = Main.execute(new PrintWriter(out), new PrintWriter(err), args);
        return new Result(
                status,
                out.toString().replace(folder + "/", "@"),
                err.toString().replace(folder + "/", "@"));
    }

    private Path copyExample(String name) throws IOException {
        Path copy = folder.resolve(name);
        Files.createDirectories(copy.getParent());
        try (Stream<Path> files = Files.walk(EXAMPLE)) {
            for (Path file : files.toList()) {
                Files.copy(file, copy.resolve(EXAMPLE.relativize(file)));
            }
        }
        return copy;
    }

    @BeforeEach
    void writeFiles() throws IOException {
        copyExample("life");
        Npy.write(folder.resolve("a.npy"), GLIDER);
        Npy.write(folder.resolve("a=b"), GLIDER);
        Npy.write(folder.resolve("rank.npy"), GLIDER.reshape(6, 6));
        Npy.write(folder.resolve("type.npy"), GLIDER.convert(ElementType.FLOAT64));
        Npz.write(folder.resolve("named.npz"), Map.of("other", MOVED, "board", GLIDER));
        Npz.write(folder.resolve("unnamed.npz"), Map.of("arr_0", GLIDER));
        Npz.write(folder.resolve("two.npz"), Map.of("a", GLIDER, "b", GLIDER));
        Files.writeString(folder.resolve("empty"), "");
        Files.writeString(folder.resolve("text"), "not a model");
        for (String name :
                "life/model.onnx life/glider.png life/test_data_set_0/input_0.pb a.npy two.npz".split(" ", -1)) {
            byte[] whole = Files.readAllBytes(folder.resolve(name));
            Files.write(
                    folder.resolve("cut" + name.substring(name.indexOf('.'))),
                    Arrays.copyOf(whole, whole.length * 2 / 3));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "@a.npy",
                "board=@a.npy",
                "@a=b",
                "@named.npz",
                "board=@named.npz",
                "@unnamed.npz",
                "@life/glider.png",
                "@life/test_data_set_0/input_0.pb",
                "@a.npy --device interpreter --no-passes --free-sizes --threads 1 --precision fp32"
            })
    void runSavesTheOutputsInOrder(String input) {
        assertThat(onward("run @life/model.onnx " + input + " -o @out.npz")).isEqualTo(new Result(0, "", ""));
        assertThat(Npz.read(folder.resolve("out.npz")))
                .containsExactly(Map.entry("before", GLIDER), Map.entry("after", MOVED));
    }

    @Test
    void runPrintsSmallOutputsWhole() {
        assertThat(onward("run @life/model.onnx @life/glider.png").out()).endsWith("""
                after: float32[1, 1, 6, 6]
                  0 0 0 0 0 0
                  0 0 0 0 0 0
                  0 0 0 1 0 0
                  0 0 0 0 1 0
                  0 0 1 1 1 0
                  0 0 0 0 0 0
                """);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            run @none @a.npy                          | @none: there is no such file
            run @empty @a.npy                         | but found an empty file
            run @text @a.npy                          | expected a model
            run @life @a.npy                          | but found a folder
            run @cut.onnx @a.npy                      | cut off
            run @life/model.onnx                      | the input 'board' is missing; expected float32[1, 1, height, width]
            run @life/model.onnx bored=@a.npy         | there is no input 'bored'; the model takes [board: float32
            run @life/model.onnx @rank.npy            | expected float32[1, 1, height, width], but found float32[6, 6]
            run @life/model.onnx @type.npy            | but found float64[1, 1, 6, 6]
            run @life/model.onnx @a.npy @a.npy        | expected 1 input
            run @life/model.onnx board=@a.npy @named.npz | but found it twice
            run @life/model.onnx board=@two.npz       | expected one array, or one named 'board'
            run @life/model.onnx @none                | @none: there is no such file
            run @life/model.onnx @empty               | but found an empty file
            run @life/model.onnx @text                | expected .npy, .npz, .pb or an image
            run @life/model.onnx @cut.npy             | cut off
            run @life/model.onnx @cut.npz             | cut off
            run @life/model.onnx @cut.pb              | cut off
            run @life/model.onnx @cut.png             | cannot be decoded
            run @life/model.onnx @a.npy -o @none/a.npz | there is no such folder
            run @life/model.onnx @a.npy --precision fp16 | fp16 is not available on the device cpu
            run hf:me                                 | expected hf:OWNER/REPO/PATH
            bench @life/model.onnx                    | give its sizes with --shape board=
            bench @life/model.onnx --shape x=1x1x4x4  | there is no input 'x'
            bench @life/model.onnx --shape 1x1x99999x99999 | expected fewer than 2^31 elements
            bench @life/model.onnx --shape board=4x4  | but found float32[4, 4]
            """)
    void aFailureIsOneLineThatSaysWhatWasWrong(String line, String message) {
        Result result = onward(line);
        assertThat(result.err()).startsWith("onward: ").contains(message).hasLineCount(1);
        assertThat(result.out()).isEmpty();
        assertThat(result.status()).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "walk",
                "run",
                "verify",
                "run @a --nothing",
                "run @a --device tpu",
                "run @a --precision fp8",
                "run @a --threads 0",
                "bench @a --shape x=1,2",
                "bench @a --seconds NaN",
                "verify @a --jobs 0",
                "verify @a --relative-l2 -1"
            })
    void aWrongCallPointsAtTheHelp(String line) {
        Result result = onward(line);
        assertThat(result.err()).startsWith("onward: ").endsWith("--help'.\n").doesNotContain("Exception");
        assertThat(result.status()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--debug run @none", "run @none --debug", "verify @none --debug"})
    void debugAddsTheStackTrace(String line) {
        assertThat(onward(line).err()).contains("\tat dev.onward.");
    }

    @Test
    void verifyRunsEveryCaseAndPrintsALineForEachFailure() throws IOException {
        copyExample("cases/good");
        Path wrong = copyExample("cases/more/wrong").resolve("test_data_set_0");
        Files.write(wrong.resolve("output_1.pb"), Files.readAllBytes(wrong.resolve("output_0.pb")));
        Files.writeString(copyExample("cases/broken").resolve("model.onnx"), "");
        Files.delete(copyExample("cases/short").resolve("test_data_set_0/output_1.pb"));
        Result result = onward("verify @cases @life @none");
        assertThat(result.out().lines())
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("FAIL @cases/broken: ")
                                .endsWith("an empty file"),
                        line -> assertThat(line)
                                .isEqualTo("FAIL @cases/more/wrong: the output 'after' at [0, 0, 1, 2]: "
                                        + "expected 1, but found 0 (8 of 36 differ)"),
                        line -> assertThat(line).startsWith("FAIL @cases/short: expected 2 output files"),
                        line -> assertThat(line).isEqualTo("FAIL @none: expected a folder, but found nothing"),
                        line -> assertThat(line).isEqualTo("2 passed, 4 failed"));
        assertThat(result.status()).isEqualTo(1);
        assertThat(onward("verify @life")).isEqualTo(new Result(0, "1 passed, 0 failed\n", ""));
    }

    /** Eight cells differ by 1, and five are expected alive, so the relative L2 error is 1.26. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"atol": 1, "url": {"rtol": []}} | ''              | 0
            {"atol": 0.9, "rtol": 5}         | ''              | 1
            {"relative_l2": 1.3}             | ''              | 0
            {"relative_l2": 1.2}             | ''              | 1
            {"relative_l2": 1.2}             | --relative-l2 2 | 0
            {"atol": 1}                      | --relative-l2 1 | 1
            {"atol": "much"}                 | ''              | 1
            """)
    void verifyHonoursStatedTolerances(String json, String options, int status) throws IOException {
        Path dataSet = folder.resolve("life/test_data_set_0");
        Files.write(dataSet.resolve("output_1.pb"), Files.readAllBytes(dataSet.resolve("output_0.pb")));
        Files.writeString(folder.resolve("life/data.json"), json);
        assertThat(onward("verify @life " + options).status()).isEqualTo(status);
    }

    @Test
    void benchPrintsJson() throws IOException {
        Result result = onward("bench @life/model.onnx --shape board=1x1x32x48 --json --seconds 0.1 --warmup 0.1");
        Map<String, String> report = new HashMap<>();
        try (JsonParser json = new JsonFactory().createParser(result.out())) {
            json.nextToken();
            for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
                json.nextToken();
                report.put(key, json.getText());
            }
        }
        assertThat(report)
                .containsEntry("inputs", "board: float32[1, 1, 32, 48]")
                .containsKeys("load_ms", "first_run_ms");
        assertThat(Double.valueOf(report.get("median_ms")))
                .isPositive()
                .isLessThanOrEqualTo(Double.valueOf(report.get("p99_ms")));
    }

    @Test
    void devicesListsTheCpuAndSaysHowCudaStands() {
        Result result = onward("devices");
        assertThat(result.out()).startsWith("cpu ").contains("\ncuda:0 ");
        assertThat(result.status()).isZero();
        assertThat(onward("devices --device cuda:999").status()).isEqualTo(1);
    }
}
