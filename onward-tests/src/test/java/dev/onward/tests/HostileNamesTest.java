package dev.onward.tests;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.floats;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.ScalarFunction;
import java.io.IOException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A name in a model is only ever a name: never code, a format or a path. */
class HostileNamesTest {
    /** Leaves a string or a comment of C, and then stops its compiler. No class file or format takes it either. */
    private static final String HOSTILE = "\"*/\n#error reached\n%n%1$d;[.<\0 " + "x".repeat(70_000);

    @TempDir
    Path folder;

    private static Proto node(String type, String name, String... inputs) {
        return new Proto().add(1, List.of(inputs)).add(2, name).add(3, name).add(4, type);
    }

    /** Tuned and generated kernels, a check on sizes and one on data, with a prefix to every name. */
    private Path network(String p) {
        Proto graph = new Proto()
                .add(1, node("Conv", p + "c", p + "x", p + "w"), node("Relu", p + "r", p + "c"))
                .add(1, node("MatMul", p + "m", p + "r", p + "v"), node("Softmax", p + "s", p + "m"))
                .add(1, node("Gather", p + "y", p + "s", p + "i"))
                .add(2, p)
                .add(5, tensor(p + "w", counting(-32, 8, 8, 1, 1)), tensor(p + "v", counting(-32, 8, 8)))
                .add(11, input(p + "x", FLOAT32, p + "n", 8, p + "h", p + "w"), input(p + "i", INT64, p + "k"))
                .add(12, new Proto().add(1, p + "y"));
        return OnnxProtos.save(folder, OnnxProtos.model(21, graph));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void namesChangeNothingButMessages(Device device) {
        LoadOptions options =
                Devices.on(device).withPrecision(device.kind() == Device.Kind.CUDA ? Precision.FP16 : Precision.MODEL);
        Tensor x = Tensor.of(new float[2 * 8 * 3 * 8], 2, 8, 3, 8);
        try (Model plain = Model.load(network(""), options);
                Model hostile = Model.load(network(HOSTILE), options)) {
            assertThat(hostile.run(x, longs(1)).tensor(0))
                    .isEqualTo(plain.run(x, longs(1)).tensor(0));
            assertThatThrownBy(() -> hostile.run(x, longs(2)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContaining(HOSTILE + "y");
            assertThatThrownBy(() -> hostile.run(counting(0, 2, 8, 3, 7), longs(1)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContaining(HOSTILE + "m");
        }
    }

    @Test
    void whatCodeIsGeneratedFromCannotHoldText() {
        Set<Class<?>> parts = new HashSet<>();
        collect(Kernel.class, parts);
        collect(ScalarFunction.class, parts);
        assertThat(parts)
                .hasSizeGreaterThan(20)
                .allMatch(part -> part.isPrimitive() || part.isEnum() || part.isRecord() || part.isSealed());
    }

    private static void collect(Type type, Set<Class<?>> parts) {
        if (type instanceof ParameterizedType list) {
            Arrays.stream(list.getActualTypeArguments()).forEach(item -> collect(item, parts));
        } else if (type instanceof Class<?> part && parts.add(part) && !part.isEnum()) {
            if (part.isSealed()) {
                Arrays.stream(part.getPermittedSubclasses()).forEach(kind -> collect(kind, parts));
            } else if (part.isRecord()) {
                Arrays.stream(part.getRecordComponents()).forEach(field -> collect(field.getGenericType(), parts));
            }
        }
    }

    @Test
    void theEntriesOfAnArchiveAreNeitherWrittenNorLookedForOnDisk() throws IOException {
        Path inner = Files.createDirectories(folder.resolve("a/b"));
        Path outside = Files.write(folder.resolve("weights"), floats(7).toByteArray());
        Scripts archive =
                new Scripts("def forward(self) -> Tensor:\n  return self.w").with("extra/../../../planted", "");
        String weight = Scripts.text("w") + Scripts.tensor("cpu", 0, List.of(1), List.of(1));
        for (String key : List.of("../../weights", "../../../weights", outside.toString())) {
            Path file = archive.attributes(weight.replace(Scripts.text("0"), Scripts.text(key)))
                    .write(inner);
            assertThatThrownBy(() -> Model.load(file)).hasMessageContaining("the archive has no entry 'data/" + key);
        }
        try (Model model = Model.load(archive.with("data/0", floats(1).toByteArray())
                .attributes(weight)
                .write(inner))) {
            assertThat(model.run().tensor(0)).isEqualTo(floats(1));
        }
        try (var all = Files.walk(folder)) {
            assertThat(all).noneMatch(file -> file.endsWith("planted"));
        }
    }
}
