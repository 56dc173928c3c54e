package dev.onward.tests;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.tests.OnnxProtos.call;
import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.floats;
import static dev.onward.tests.OnnxProtos.function;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.header;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.model;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.save;
import static dev.onward.tests.OnnxProtos.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.onnx.OnnxValues;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reading ONNX files: every way to store a tensor, and the errors for files that cannot be used. */
class OnnxLoadingTest {
    private static final List<Proto> X = List.of(input("x", FLOAT32, 2));

    @TempDir
    Path folder;

    private Model open(Proto model) {
        return Model.load(save(folder, model), Device.interpreter());
    }

    private void assertRefused(Proto model, String... parts) {
        assertThatThrownBy(() -> open(model))
                .isInstanceOf(OnwardException.class)
                .hasMessageContainingAll(parts);
    }

    private static Proto returning(int field, Proto initialiser) {
        return model(21, graph(List.of(), "w").add(field, initialiser));
    }

    private Tensor stored(int field, Proto initialiser) {
        try (Model model = open(returning(field, initialiser))) {
            return model.run().tensor(0);
        }
    }

    private static Proto external(String location, long offset) {
        return header("w", 1, 2)
                .add(13, new Proto().add(1, "location").add(2, location))
                .add(13, new Proto().add(1, "offset").add(2, Long.toString(offset)))
                .add(14, 1);
    }

    @Test
    void readsEveryEncodingOfNumbers() {
        assertThat(stored(5, header("w", 1, 2).add(4, 1.5f, -2f))).isEqualTo(floats(1.5f, -2));
        assertThat(stored(5, header("w", 1, 2).add(4, floats(1.5f, -2).toByteArray())))
                .isEqualTo(floats(1.5f, -2));
        assertThat(stored(5, header("w", 11, 1).add(10, 0.1)).toDoubleArray()).containsExactly(0.1);
        assertThat(stored(5, header("w", 7, 2).add(7, -1, 1L << 40))).isEqualTo(longs(-1, 1L << 40));
        assertThat(stored(5, header("w", 12, 1).add(11, 4_000_000_000L)).toLongArray())
                .containsExactly(4_000_000_000L);
        assertThat(stored(5, header("w", 3, 2).add(5, -128, 5)).toIntArray()).containsExactly(-128, 5);
        assertThat(stored(5, header("w", 10, 1).add(5, 0xc000)).toFloatArray()).containsExactly(-2);
        assertThat(stored(5, header("w", 22, 3).add(5, 0xf7, 0x08)).toIntArray())
                .containsExactly(7, -1, -8);
        assertThat(stored(5, header("w", 25, 3).add(9, new byte[] {0b110110})).toIntArray())
                .containsExactly(2, 1, 3);
        assertThat(stored(5, header("w", 8, 2).add(6, "größe", "")).strings()).containsExactly("größe", "");
    }

    @Test
    void expandsSparseInitialisers() {
        Function<Tensor, Proto> sparse = indices -> new Proto()
                .add(1, tensor("w", floats(5, 7)))
                .add(2, tensor("", indices))
                .add(3, 2, 3);
        Tensor dense = floats(0, 5, 0, 0, 0, 7).reshape(2, 3);
        assertThat(stored(15, sparse.apply(longs(1, 5)))).isEqualTo(dense);
        assertThat(stored(15, sparse.apply(longs(0, 1, 1, 2).reshape(2, 2)))).isEqualTo(dense);
        assertRefused(returning(15, sparse.apply(longs(1, 6))), "below 6", "found 6");
        assertRefused(returning(15, sparse.apply(longs(1, 5)).add(3, 1 << 28)), "elements in all");
    }

    @Test
    void readsExternalDataPastTwoGigabytes() throws IOException {
        long offset = 3L << 30;
        try (RandomAccessFile file =
                new RandomAccessFile(folder.resolve("weights").toFile(), "rw")) {
            file.seek(offset);
            file.write(floats(3, 4).toByteArray());
        }
        assertThat(stored(5, external("weights", offset))).isEqualTo(floats(3, 4));
        assertRefused(returning(5, external("weights", offset + 1)), "'w'", "8 bytes at offset");
        assertRefused(returning(5, external("absent", 0)), "absent", "no such file");
    }

    @Test
    void readsOneFilePastTwoGigabytes() throws IOException {
        long documentation = 3L << 30;
        Path path = new Proto().add(1, 10).begin(6, documentation).writeTo(folder.resolve("large.onnx"));
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.seek(file.length() + documentation);
            file.write(returning(5, tensor("w", floats(3, 4))).toBytes());
        }
        try (Model model = Model.load(path, Device.interpreter())) {
            assertThat(model.run().tensor(0)).isEqualTo(floats(3, 4));
        }
    }

    @Test
    void keepsExternalDataInsideTheFolder(@TempDir Path elsewhere) throws IOException {
        Path outside = Files.write(elsewhere.resolve("other"), new byte[8]);
        Files.createSymbolicLink(folder.resolve("link"), outside);
        Files.createSymbolicLink(folder.resolve("linked"), elsewhere);
        Files.createSymbolicLink(folder.resolve("twice"), Path.of("link"));
        String upwards = folder.relativize(outside).toString();
        for (String location :
                List.of(outside.toString(), upwards, "a/../" + upwards, "link", "linked/other", "twice", ".", "")) {
            assertRefused(returning(5, external(location, 0)), "inside the model's folder");
        }
    }

    @Test
    void followsTheLinksOfADownloadCache(@TempDir Path blobs) throws IOException {
        Path model = returning(5, external("weights", 0)).writeTo(blobs.resolve("1"));
        Files.createSymbolicLink(
                folder.resolve("weights"),
                Files.write(blobs.resolve("2"), floats(3, 4).toByteArray()));
        try (Model loaded =
                Model.load(Files.createSymbolicLink(folder.resolve("m.onnx"), model), Device.interpreter())) {
            assertThat(loaded.run().tensor(0)).isEqualTo(floats(3, 4));
        }
    }

    @Test
    void aLinkedModelOpensNothingButTheFolderThatItLeadsTo(@TempDir Path cache) throws IOException {
        Path blobs = Files.createDirectory(cache.resolve("blobs"));
        Files.createSymbolicLink(folder.resolve("weights"), Files.write(cache.resolve("token"), new byte[8]));
        Path link = Files.createSymbolicLink(
                folder.resolve("m.onnx"), returning(5, external("weights", 0)).writeTo(blobs.resolve("1")));
        assertThatThrownBy(() -> Model.load(link)).hasMessageContaining("inside the model's folder");
    }

    @Test
    void takesInputsWithInitialisersAsConstantsAndNodesInAnyOrder() {
        Proto graph = graph(
                List.of(X.getFirst(), input("w", FLOAT32, 2)), "y", node("Add", "n w", "y"), node("Neg", "x", "n"));
        try (Model model = open(model(21, graph.add(5, tensor("w", floats(10, 20)))))) {
            assertThat(model.inputs()).extracting(Port::name).containsExactly("x");
            assertThat(model.run(floats(1, 2)).tensor(0)).isEqualTo(floats(9, 18));
        }
    }

    @Test
    void explainsMissingEmptyAndUnknownFiles() throws IOException {
        assertThatThrownBy(() -> Model.load(folder.resolve("absent.onnx"))).hasMessageContaining("no such file");
        assertRefused(new Proto(), "expected a model (ONNX", "an empty file");
        Path text = Files.writeString(folder.resolve("text.onnx"), "hello");
        assertThatThrownBy(() -> Model.load(text)).hasMessageContainingAll("expected a model (ONNX", "68 65 6c");
        assertRefused(tensor("w", floats(1)), "expected an ONNX model", "no graph");
    }

    @Test
    void refusesAFileThatIsCutOffAnywhere() throws IOException {
        Proto graph = graph(X, "y", node("Add", "x w", "y")).add(5, tensor("w", floats(1, 2)));
        byte[] whole = new Proto()
                .add(1, 10)
                .add(7, graph)
                .add(8, new Proto().add(2, 21))
                .toBytes();
        for (int length = 1; length < whole.length; length++) {
            Path file = Files.write(folder.resolve(length + ".onnx"), Arrays.copyOf(whole, length));
            assertThatThrownBy(() -> Model.load(file, Device.interpreter()))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContainingAll(file.toString(), "cut off");
        }
    }

    @Test
    void answersDamageWithNothingButItsOwnException() throws IOException {
        byte[] whole = model(
                        21,
                        graph(
                                List.of(input("x", FLOAT32, 1, 1, 4, 4)),
                                "y",
                                constant("w", counting(0, 2, 1, 2, 2)),
                                constant("shape", longs(0, -1)),
                                node(
                                        "Conv",
                                        "x w",
                                        "c",
                                        "pads",
                                        List.of(1, 0, 1, 0),
                                        "strides",
                                        List.of(1, 2),
                                        "group",
                                        1),
                                node("MaxPool", "c", "p", "kernel_shape", List.of(2, 2)),
                                node("Transpose", "p", "t", "perm", List.of(0, 2, 3, 1)),
                                node("Reshape", "t shape", "r"),
                                node("Softmax", "r", "y", "axis", 1)))
                .toBytes();
        SplittableRandom random = new SplittableRandom(1);
        int refused = 0;
        for (int round = 0; round < 500; round++) {
            byte[] damaged = whole.clone();
            damaged[random.nextInt(damaged.length)] ^= (byte) (1 << random.nextInt(8));
            try (Model model =
                    Model.load(Files.write(folder.resolve(round + ".onnx"), damaged), Device.interpreter())) {
                model.run(counting(0, 1, 1, 4, 4));
            } catch (OnwardException _) {
                refused++;
            }
        }
        assertThat(refused).isBetween(250, 499);
    }

    @Test
    void listsEveryUnsupportedOperatorAtOnce() {
        Proto arm = graph(List.of(), "z", node("InBranch", "x", "z"));
        Proto graph = graph(
                X,
                "y",
                node("AtTop", "x", "a"),
                node("Gelu", "x", "b"),
                node("Custom", "x", "c").add(7, "com.example"),
                node("If", "x", "d", "then_branch", arm, "else_branch", arm),
                call("f", "x", "y"));
        assertRefused(
                model(13, graph).add(25, function("f", "p", "q", node("InFunction", "p", "q"))),
                "AtTop (opset 13)",
                "Gelu (opset 13)",
                "com.example.Custom",
                "InBranch",
                "InFunction");
        assertRefused(model(99, graph(X, "x")), "expected an opset up to", "99");
    }

    @Test
    void refusesEndlessNestingAndExpansion() {
        Proto nested = graph(List.of(), "x");
        for (int depth = 0; depth < 110; depth++) {
            nested = graph(List.of(), "y", node("If", "x", "y", "then_branch", nested));
        }
        assertRefused(model(21, nested), "past the limit 'nesting'");
        Proto main = graph(X, "y", call("f0", "x", "y"));
        assertRefused(model(21, main).add(25, function("f0", "p", "q", call("f0", "p", "q"))), "call itself");
        Proto doubling = model(21, main).add(25, function("f40", "p", "q", node("Neg", "p", "q")));
        for (int i = 0; i < 40; i++) {
            doubling.add(25, function("f" + i, "p", "q", call("f" + (i + 1), "p", "r"), call("f" + (i + 1), "r", "q")));
        }
        assertRefused(doubling, "once functions are expanded");
    }

    @Test
    void namesTheNodeThatIsMalformed() {
        BiFunction<Proto, Proto, Proto> with = (first, second) -> model(13, graph(X, "y", first, second));
        Proto w = constant("w", floats(1, 2, 3));
        assertRefused(
                with.apply(w, node("Add", "x w", "y").add(3, "sum")),
                "node \"sum\" (Add, opset 13)",
                "expected shapes that broadcast",
                "inputs: float32[2], float32[3]");
        assertRefused(with.apply(w, node("Add", "x", "y")), "(Add, opset 13)", "an input at position 1");
        assertRefused(with.apply(w, node("Add", "x v", "y")), "(Add, opset 13)", "'v'");
        assertRefused(with.apply(w, node("Relu", "x", "y z")), "(Relu, opset 13)", "at most 1 outputs");
        assertRefused(with.apply(w, node("Softmax", "x", "y", "axis", 1)), "rank 1", "found 1");
        assertRefused(with.apply(w, node("Softmax", "x", "y", "axis", "last")), "expected integers", "'axis'");
        assertRefused(with.apply(node("Cast", "x", "s", "to", 8), node("Add", "s s", "y")), "expected numbers");
        assertRefused(with.apply(node("Neg", "y", "z"), node("Neg", "z", "y")), "cycle");
        assertRefused(returning(5, header("w", 1, 3).add(9, new byte[8])), "'w'", "expected 12 bytes", "found 8");
        assertRefused(returning(5, header("w", 14, 0)), "complex64 is not supported");
    }

    @Test
    void explainsInputsOfTheWrongNameShapeOrType() {
        try (Model model = open(model(21, graph(X, "y", node("Neg", "x", "y"))))) {
            assertThatThrownBy(() -> model.run(Map.of("z", floats(1, 2))))
                    .hasMessageContainingAll("z", "x: float32[2]");
            assertThatThrownBy(() -> model.run(floats(1)))
                    .hasMessageContaining("expected float32[2], but found float32[1]");
            assertThatThrownBy(() -> model.run(longs(1, 2)))
                    .hasMessageContaining("expected float32[2], but found int64[2]");
        }
    }

    @Test
    void readsValueFilesAsTheirPortsDeclare() {
        Proto sequence = new Proto().add(2, 1).add(3, tensor("", floats(1)), tensor("", floats(2, 3)));
        Proto map = new Proto().add(2, 8).add(4, "a", "b").add(5, sequence);
        Value items = new Value.Sequence(List.of(floats(1), floats(2, 3)));
        Value entries = new Value.Dictionary(Map.of("a", floats(1), "b", floats(2, 3)));
        assertThat(OnnxValues.readTensor(save(folder, tensor("", longs(4))))).isEqualTo(longs(4));
        assertThat(read(sequence, Port.Kind.SEQUENCE, false)).isEqualTo(items);
        assertThat(read(new Proto().add(2, 3).add(5, sequence), Port.Kind.SEQUENCE, true))
                .isEqualTo(items);
        assertThat(read(new Proto().add(2, 1), Port.Kind.TENSOR, true)).isEqualTo(new Value.None());
        assertThat(read(map, Port.Kind.OTHER, false)).isEqualTo(entries);
        assertThat(read(new Proto().add(2, 4).add(6, map), Port.Kind.OTHER, false))
                .isEqualTo(new Value.Sequence(List.of(entries)));
    }

    private Value read(Proto message, Port.Kind kind, boolean optional) {
        return OnnxValues.read(save(folder, message), new Port("x", kind, optional, null, null));
    }
}
