package dev.onward.tests;

import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.header;
import static dev.onward.tests.OnnxProtos.model;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.untyped;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Weights stay mapped from their files, and each new rank of input reads them again. */
class ChangedFileTest {
    private static final Tensor WEIGHTS = counting(0, 128, 128);
    private static final Tensor ROW = counting(0, 1, 128);
    private static final Tensor STACK = ROW.reshape(1, 1, 128);

    @TempDir
    Path folder;

    private Path weights;
    private Path file;

    @BeforeEach
    void write() throws IOException {
        weights = Files.write(folder.resolve("weights"), WEIGHTS.toByteArray());
        Files.setLastModifiedTime(weights, FileTime.fromMillis(0));
        Proto external = header("w", 1, WEIGHTS.shape())
                .add(13, new Proto().add(1, "location").add(2, "weights"))
                .add(14, 1);
        file = OnnxProtos.save(
                folder,
                model(21, graph(untyped("x"), "y", node("MatMul", "x w", "y")).add(5, external)));
    }

    private static void assertChanged(Model model, Tensor input) {
        assertThatThrownBy(() -> model.run(input))
                .isInstanceOf(OnwardException.class)
                .hasMessageContaining("was changed while it was in use");
    }

    private void assertOnlyNewPlansFail(Device device, int newLength) throws IOException {
        try (Model model = Model.load(file, Devices.on(device))) {
            Tensor before = model.run(ROW).tensor(0);
            Files.write(weights, new byte[newLength]);
            assertChanged(model, STACK);
            assertChanged(model, STACK);
            assertThat(model.run(ROW).tensor(0)).isEqualTo(before);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aFileThatIsCutShortIsAnException(Device device) throws IOException {
        assertOnlyNewPlansFail(device, 0);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aFileThatIsOverwrittenNeverGivesAnotherAnswer(Device device) throws IOException {
        assertOnlyNewPlansFail(device, WEIGHTS.toByteArray().length);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aFileThatIsReplacedOrDeletedDoesNoHarm(Device device) throws IOException {
        try (Model model = Model.load(file, Devices.on(device))) {
            float[] before = model.run(ROW).tensor(0).toFloatArray();
            Files.move(Files.write(folder.resolve("new"), new byte[8]), weights, StandardCopyOption.ATOMIC_MOVE);
            Files.delete(file);
            assertThat(model.run(STACK).tensor(0).toFloatArray()).isEqualTo(before);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void anArchiveThatIsCutShortIsAnException(Device device) throws IOException {
        Path archive = new Scripts("def forward(self, x: Tensor) -> Tensor:\n  return torch.matmul(x, self.w)")
                .with("data/0", WEIGHTS.toByteArray())
                .attributes(Scripts.text("w") + Scripts.tensor("cpu", 0, List.of(128, 128), List.of(128, 1)))
                .write(folder);
        try (Model model = Model.load(archive, Devices.on(device))) {
            assertThat(model.run(ROW).tensor(0).shape()).containsExactly(1, 128);
            Files.write(archive, new byte[0]);
            assertChanged(model, STACK);
        }
    }
}
