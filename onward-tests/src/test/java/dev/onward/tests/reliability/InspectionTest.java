package dev.onward.tests.reliability;

import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.node;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Inspection;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.PlanStep;
import dev.onward.Profile;
import dev.onward.formats.trace.TraceFile;
import dev.onward.tests.Devices;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class InspectionTest {
    @TempDir
    Path folder;

    @Test
    void operatorsAndParametersAreCountedInsideSubgraphsToo() {
        Inspection found = Inspection.of(Workloads.network(folder));
        assertThat(found.format()).isEqualTo("ONNX");
        assertThat(found.methods().getFirst().inputs().toString())
                .isEqualTo("[x: float32[1, 16, h, w], axes: int64[2]]");
        assertThat(found.parameters())
                .isEqualTo(Map.of(ElementType.FLOAT32, 16L * 16 * 9 + 24 * 16, ElementType.INT64, 1L));
        assertThat(found.operators())
                .containsEntry("Relu", 2L)
                .containsEntry("Loop", 1L)
                .containsEntry("Tanh", 1L);
        assertThat(found.unsupported()).isEmpty();
    }

    @Test
    void aFileThatIsRefusedIsStillDescribed() {
        Path file = Workloads.save(
                folder,
                graph(
                        List.of(input("x", ElementType.FLOAT32, 2)),
                        "y",
                        node("Frobnicate", "x", "a"),
                        node("Relu", "a", "b"),
                        node("Mangle", "b", "y")));
        assertThat(Inspection.of(file).refused()).isTrue();
        assertThat(Commands.run(0, "inspect", file))
                .containsSubsequence("x: float32[2]", "1 Relu", "Frobnicate (opset 21), Mangle (opset 21)")
                .doesNotContain("kernels");
    }

    @Test
    void aScriptListsWhatItsBranchesLackAndIsPlannedOnceItHasInputs() throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor) -> Tensor:
                  if torch.eq(torch.dim(x), 5):
                    y = torch.frobnicate(x)
                  else:
                    y = torch.relu_(torch.matmul(x, self.weight))
                  return y
                """)
                .attributes(Scripts.text("weight") + Scripts.tensor("cpu", 0, List.of(2, 3), List.of(3, 1)))
                .with("data/0", new byte[24])
                .write(folder);
        Inspection found = Inspection.of(file);
        assertThat(found.format()).isEqualTo("TorchScript");
        assertThat(found.parameters()).isEqualTo(Map.of(ElementType.FLOAT32, 6L));
        assertThat(found.operators()).containsOnlyKeys("eq", "dim", "frobnicate", "relu_", "matmul");
        assertThat(found.unsupported()).containsExactly("aten::frobnicate");
        assertThat(found.refused()).isFalse();
        assertThat(Commands.run(0, "inspect", file)).contains("only if it reaches one", "depends on the inputs");
        assertThat(Commands.run(0, "inspect", file, "--shape 4x2")).contains("float32[4, 3]", "torch.matmul");
    }

    @Test
    void thePlanShowsRegionsWithoutRunningThem() {
        try (Model model = Model.load(Workloads.loop(folder, false))) {
            assertThat(model.plan())
                    .extracting(PlanStep::work)
                    .containsSubsequence("Read", "Loop", "map to float32[n]", "End of Loop");
        }
    }

    @Test
    void theCommandWritesJson() {
        assertThat(Commands.run(0, "inspect", Path.of("../examples/life/model.onnx"), "--json"))
                .startsWith("{\"format\":\"ONNX\",\"inputs\":[{\"name\":\"board\"")
                .contains("\"Conv\":4", "\"unsupported\":[]", "\"fused\":[\"node \\\"generation1.distance");
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aProfileNamesEachKernelAndKeepsCopiesApart(Device device) throws IOException {
        Profile profile;
        try (Model model = Model.load(Workloads.network(folder), Devices.on(device))) {
            Outputs before = model.run(Workloads.inputs(30));
            profile = model.profile(3, Workloads.inputs(30));
            assertThat(model.run(Workloads.inputs(30))).isEqualTo(before);
        }
        assertThat(profile.spans()).allMatch(span -> span.nanos() > 0);
        assertThat(profile.spans())
                .filteredOn(span -> span.step().kind() == PlanStep.Kind.COPY)
                .extracting(span -> span.step().node())
                .containsExactly(
                        "input \"x\"",
                        "input \"axes\"",
                        "output \"scores\"",
                        "output \"positive\"",
                        "output \"items\"");
        assertThat(profile.totals())
                .filteredOn(span -> span.step().work().startsWith("Conv 3x3"))
                .singleElement()
                .extracting(Profile.Span::step)
                .satisfies(step -> {
                    assertThat(step.node()).startsWith("node \"features\"");
                    assertThat(step.fused()).singleElement().asString().startsWith("node \"active\"");
                    assertThat(step.multiplyAdds()).isEqualTo(16 * 4 * 6 * 16 * 9);
                });
        assertThat(profile.totals())
                .filteredOn(span -> span.step().node().startsWith("node \"next\""))
                .extracting(Profile.Span::runs)
                .containsOnly(2)
                .isNotEmpty();

        Path trace = folder.resolve("trace.json");
        TraceFile.write(trace, profile);
        assertThat(durations(trace))
                .isEqualTo(profile.spans().stream().map(Profile.Span::nanos).toList());
    }

    private static List<Long> durations(Path trace) throws IOException {
        List<Long> nanos = new ArrayList<>();
        try (JsonParser json = new JsonFactory().createParser(trace.toFile())) {
            while (json.nextToken() != null) {
                if (json.currentToken().isNumeric() && json.currentName().equals("dur")) {
                    nanos.add(json.getDecimalValue().movePointRight(3).longValueExact());
                }
            }
        }
        return nanos;
    }

    @Test
    void benchProfiles() {
        Path trace = folder.resolve("trace.json");
        Path model = Path.of("../examples/life/model.onnx");
        assertThat(Commands.run(0, "bench", model, "--shape 1x1x8x8 --warmup 0 --seconds 0.01 --trace", trace))
                .contains("median_ms", "steps_copy_ms", "node \"generation1.sum\"");
        assertThat(trace).content().startsWith("{\"traceEvents\":[");
    }
}
