package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.formats.mxnet.ArrayFile;
import dev.onward.formats.torch7.Lua;
import dev.onward.formats.torch7.LuaReader;
import dev.onward.source.ModelFiles;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reading the files of MXNet, Torch7 and Caffe2, and refusing the wrong ones. */
class RetiredFilesTest {
    private static final String DET1 = "mxnet/mtcnn_det1/det1-symbol.json";
    private static final String DET1_WEIGHTS = "mxnet/mtcnn_det1/det1-0001.params";
    private static final String DET2_WEIGHTS = "mxnet/mtcnn_det2/det2-0001.params";
    private static final String STYLE = "caffe2/style_crayon/predict_net.pb";
    private static final String STYLE_WEIGHTS = "caffe2/style_crayon/init_net.pb";

    private final Path folder;

    RetiredFilesTest(@TempDir Path folder) {
        this.folder = folder;
    }

    private static byte[] bytes(String file) throws IOException {
        return Files.readAllBytes(Shared.file("models/" + file));
    }

    private Path copy(String file, String name) throws IOException {
        return Files.write(folder.resolve(name), bytes(file));
    }

    private static void assertRefused(Path file, String... parts) {
        assertThatThrownBy(() -> Model.load(file).close())
                .isInstanceOf(OnwardException.class)
                .hasMessageContainingAll(parts);
    }

    private static List<String> outputs(Path file) {
        try (var source = ModelFiles.open(file)) {
            return ((SourceModel) source).outputs().stream().map(Port::name).toList();
        }
    }

    @Test
    void eitherFileFindsTheOtherOrSaysWhyNot() throws IOException {
        Path graph = copy(DET1, "det1-symbol.json");
        copy("mxnet/mtcnn_det2/det2-symbol.json", "det2-symbol.json");
        Path other = copy(DET2_WEIGHTS, "det2-0001.params");
        assertRefused(graph, "expected the weights", "found none");
        copy(DET1_WEIGHTS, "det1-0001.params");
        assertThat(outputs(graph)).containsExactly("conv4_2", "prob1");
        assertThat(outputs(other)).containsExactly("conv5_2", "prob1");
        Path later = copy(DET1_WEIGHTS, "det1-0002.params");
        assertRefused(graph, "several: [det1-0001.params, det1-0002.params]");
        assertThat(outputs(later)).containsExactly("conv4_2", "prob1");
        Files.delete(graph);
        assertRefused(later, "expected the graph", "found none");
    }

    @Test
    void formatsAndHalvesAreToldByContent() throws IOException {
        Path init = copy(STYLE_WEIGHTS, "a.onnx");
        Files.write(folder.resolve("predict_net.pb"), bytes("onnx/mnist/mnist.onnx"));
        assertRefused(init, "expected the graph", "found none");
        assertThat(outputs(copy(STYLE, "b.t7")))
                .containsExactly("styled_int8_bgra")
                .isEqualTo(outputs(init));
        assertThat(outputs(folder.resolve("predict_net.pb"))).containsExactly("Plus214_Output_0");
        copy(DET1_WEIGHTS, "c");
        assertThat(outputs(copy(DET1, "d"))).contains("prob1");
        assertRefused(Files.writeString(folder.resolve("e.json"), "\n{\"name\": 1}"), "expected a model");
    }

    @Test
    void weightsOfAnotherModelAreRefused() throws IOException {
        copy(DET2_WEIGHTS, "net-0000.params");
        assertRefused(copy(DET1, "net-symbol.json"), "the weights lack", "conv4_");
        copy(STYLE_WEIGHTS, "model_init.pb");
        assertRefused(copy("caffe2/mask_rcnn_2go/model.pb", "model.pb"), "lacks the weight 'conv0_conv_w'");
    }

    @Test
    void allThatIsUnsupportedIsNamed() throws IOException {
        assertRefused(
                Shared.file("models/torch7/texture_nets_starry/starry_style.t7"),
                "nn.GenNoise, nn.SpatialCircularPadding");
        copy(DET1_WEIGHTS, "net-0000.params");
        assertRefused(
                edited(
                        DET1,
                        "net-symbol.json",
                        text -> text.replace("\"Pooling\"", "\"Custom\"").replace("\"LeakyReLU\"", "\"RNN\"")),
                "unsupported operators: Custom, RNN");
        copy(STYLE_WEIGHTS, "init_net.pb");
        assertRefused(
                edited(
                        STYLE,
                        "predict_net.pb",
                        text -> text.replace("PRelu", "Other").replace("PadImage", "LSTMUnit")),
                "unsupported operators: LSTMUnit, Other");
    }

    @Test
    void anErrorNamesItsNode() throws IOException {
        copy(DET1_WEIGHTS, "net-0000.params");
        assertRefused(
                edited(DET1, "net-symbol.json", text -> text.replace("\"full\"", "\"same\"")),
                "node \"pool1\" (Pooling)",
                "'pooling_convention', but found same");
        try (Model model = Model.load(Shared.file("models/torch7/xor/xor_model.t7"))) {
            assertThatThrownBy(() -> model.run(Graphs.random(1, 4, 3)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContaining("layer 1 (nn.Linear)");
        }
    }

    private Path edited(String file, String name, UnaryOperator<String> edit) throws IOException {
        return Files.writeString(
                folder.resolve(name),
                edit.apply(new String(bytes(file), StandardCharsets.ISO_8859_1)),
                StandardCharsets.ISO_8859_1);
    }

    @ParameterizedTest
    @CsvSource({
        DET1 + "," + DET1_WEIGHTS,
        DET1_WEIGHTS + "," + DET1,
        STYLE + "," + STYLE_WEIGHTS,
        STYLE_WEIGHTS + "," + STYLE,
        "torch7/xor/xor_model.t7," + DET1,
        "torch7/serialisation/gmodule_with_linear_identity.t7," + DET1
    })
    void damagedFilesOpenOrGetAMessage(String file, String beside) throws IOException {
        copy(beside, "other");
        byte[] whole = bytes(file);
        SplittableRandom random = new SplittableRandom(1);
        int refused = 0;
        for (int i = 0; i < 200; i++) {
            byte[] damaged = Arrays.copyOf(whole, i % 4 == 0 ? random.nextInt(1, whole.length) : whole.length);
            damaged[random.nextInt(Math.min(damaged.length, i % 2 == 0 ? 400 : whole.length))] =
                    (byte) random.nextInt(256);
            try {
                assertThat(outputs(Files.write(folder.resolve("damaged"), damaged)))
                        .isNotNull();
            } catch (OnwardException e) {
                assertThat(e).hasMessageContaining(folder.toString());
                refused++;
            }
        }
        assertThat(refused).isGreaterThan(40);
    }

    @Test
    void theOldestArraysHaveNoMagic() throws IOException {
        ArrayFile file = ArrayFile.read(MemorySegment.ofArray(bytes("mxnet/legacy_ndarray/legacy_ndarray.v0")));
        Tensor counting = Tensor.of(IntStream.range(0, 128).toArray(), 128).convert(ElementType.FLOAT32);
        assertThat(file.arrays()).hasSize(6).containsOnly(counting);
        assertThat(file.names()).isEmpty();
    }

    /** Also covers the array layouts that the shared files lack, and Python 2's long integers. */
    @Test
    void anOldBatchNormFindsItsStatisticsByName() throws IOException {
        List<String> names = List.of("arg:bn_gamma", "arg:bn_beta", "aux:bn_moving_mean", "aux:bn_moving_var");
        ByteBuffer out = ByteBuffer.allocate(400)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(0x112)
                .putLong(0)
                .putLong(4);
        float[] values = {100, 10, 1, 3.999f};
        for (int i = 0; i < values.length; i++) {
            (i % 2 == 0 ? out.putInt(0xF993FAC8) : out.putInt(0xF993FACA).putInt(0))
                    .putInt(1)
                    .putLong(1)
                    .putInt(2)
                    .putInt(0)
                    .putInt(0)
                    .putFloat(values[i]);
        }
        out.putLong(names.size());
        names.forEach(name -> out.putLong(name.length()).put(name.getBytes(StandardCharsets.UTF_8)));
        Files.write(folder.resolve("old-0001.params"), Arrays.copyOf(out.array(), out.position()));
        Path graph = Files.writeString(folder.resolve("old-symbol.json"), """
                {"nodes": [{"op": "null", "name": "data"}, {"op": "null", "name": "bn_gamma"},
                  {"op": "null", "name": "bn_beta"},
                  {"op": "BatchNorm", "name": "bn", "param": {}, "inputs": [[0, 0], [1, 0], [2, 0]]},
                  {"op": "Reshape", "name": "r", "attr": {"shape": "[1L, -1L]"}, "inputs": [[3, 0]]}],
                 "heads": [[4, 0]]}""");
        try (Model model = Model.load(graph)) {
            Graphs.assertClose(
                    model.run(Tensor.of(new float[] {3, 9}, 2, 1)).tensor(0),
                    Tensor.of(new float[] {11, 14}, 1, 2),
                    1e-6);
        }
    }

    private static <T> T lua(String name, Class<T> type) throws IOException {
        return type.cast(Objects.requireNonNull(
                LuaReader.read(MemorySegment.ofArray(bytes("torch7/serialisation/" + name + ".t7")), Limits.DEFAULT)));
    }

    @Test
    void luaValuesAreRead() throws IOException {
        assertThat(lua("doubletensor", Lua.View.class).dense())
                .isEqualTo(Tensor.of(new double[] {1, 2, 3, 4, 5, 6.9}, 2, 3));
        Tensor floats = lua("floattensor", Lua.View.class).dense();
        assertThat(floats).hasToString("float32[2, 3, 4]");
        assertThat(floats.toFloatArray()).startsWith(0.8635312f);
        assertThat(lua("list_table", Lua.Table.class).items()).containsExactly("hello", "world", "third item", 123.0);
        Lua.Table cycle = lua("recursive_kv_table", Lua.Table.class);
        assertThat(cycle.get(cycle)).isSameAs(cycle);
        assertRefused(
                Shared.file("models/torch7/serialisation/floattensor.t7"),
                "expected a Torch7 network, but found a tensor [2, 3, 4]");
    }

    @Test
    void tablesNestToAnyDepthButContainersDoNot() throws IOException {
        String nested =
                IntStream.rangeClosed(1, 100_000)
                                .mapToObj(i -> "3\n" + i + "\n1\n1\n1\n")
                                .collect(Collectors.joining()) + "0\n";
        assertRefused(Files.writeString(folder.resolve("deep.t7"), nested), "found a table with none");
        String inItself = "4\n1\n3\nV 1\n13\nnn.Sequential\n3\n2\n1\n2\n7\nmodules\n3\n3\n1\n1\n1\n4\n1\n";
        assertRefused(Files.writeString(folder.resolve("cycle.t7"), inItself), "past the limit 'nesting'");
    }
}
