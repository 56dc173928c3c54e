package dev.onward.tests;

import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.Model;
import dev.onward.PlanStep;
import dev.onward.Profile;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Shapes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Work that the planner saves, counted in the steps of a call. */
class LaunchesTest {
    private static long runs(Model model, String work, Value... inputs) {
        return model.profile(1, inputs).totals().stream()
                .filter(span -> span.step().work().startsWith(work))
                .mapToLong(Profile.Span::runs)
                .sum();
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void cornersOfBoxesAreNotReadOneByOne(Device device, @TempDir Path folder) throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor, spans: Tensor) -> Tensor:
                  doubled = torch.mul(spans, 2)
                  total = torch.zeros([1])
                  for i in range(torch.len(spans)):
                    span = torch.select(doubled, 0, i)
                    start = int(torch.select(span, 0, 0))
                    end = int(torch.add(torch.select(span, 0, 1), 1))
                    total = torch.add(total, torch.sum(torch.slice(x, 0, start, end)))
                  return total
                """).write(folder);
        Tensor x = Tensor.of(new float[] {1, 2, 4, 8, 16, 32, 64}, 7);
        long[] many = new long[2 * 5000];
        many[many.length - 1] = 1;
        try (Model model = Model.load(file, Devices.on(device))) {
            Tensor few = Tensor.of(new long[] {0, 1, 2, 3, -1, 9}, 3, 2);
            assertThat(model.run(x, few).tensor(0).toFloatArray()).containsExactly(7 + 112 + 96);
            assertThat(runs(model, "Read", x, few)).isZero();
            // Too large to be fetched whole.
            assertThat(model.run(x, Tensor.of(many, 5000, 2)).tensor(0).toFloatArray())
                    .containsExactly(4999 + 7);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aStackIsReshapedWithoutACopy(Device device, @TempDir Path folder) throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor) -> Tuple[Tensor, Tensor]:
                  rows = annotate(List[Tensor], [])
                  for i in range(torch.len(x)):
                    _0 = torch.append(rows, torch.neg(torch.select(x, 0, i)))
                  all = torch.stack(rows)
                  return (torch.unsqueeze(torch.slice(all), 1), all)
                """).write(folder);
        Tensor x = Tensor.of(new float[] {1, 2, 3, 4}, 2, 2);
        Tensor negated = Tensor.of(new float[] {-1, -2, -3, -4}, 2, 2);
        try (Model model = Model.load(file, Devices.on(device));
                DeviceTensor input = model.upload(x);
                DeviceOutputs outputs = model.run(input)) {
            outputs.tensor(1).close();
            assertThat(runs(model, "Share", x)).isPositive();
            assertThat(outputs.tensor(0).download()).isEqualTo(negated.reshape(2, 1, 2));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void onlyTheTokenThatIsReadIsComputed(Device device) {
        Graphs.Definition head = (g, x) -> {
            Val tokens = MatMuls.matmul(g, x.getFirst(), g.constant(random(1, 8, 40)));
            Val normal = Normalisations.Moments.of(g, tokens, List.of(2)).standardise(tokens, 1e-5);
            Val inner =
                    Elementwise.unary(g, MatMuls.matmul(g, normal, g.constant(random(2, 40, 64))), Activations::gelu);
            Val sum = Elementwise.binary(g, tokens, MatMuls.matmul(g, inner, g.constant(random(3, 64, 40))), Expr::add);
            return Shapes.narrow(g, sum, 1, Dim.of(5), Dim.ONE);
        };
        Tensor input = random(4, 3, 50, 8);
        Graphs.assertClose(Graphs.run(Devices.on(device), head, input), Graphs.reference(head, input), 1e-5);
        try (Model model = Graphs.compile(Devices.on(device), head, input)) {
            assertThat(model.profile(1, input).spans().stream()
                            .mapToLong(span -> span.step().multiplyAdds())
                            .sum())
                    .isEqualTo(3 * (8 * 40 + 2 * 40 * 64));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aDenseBlockGrowsInOneBuffer(Device device) {
        Window window = Window.of(Window.Axis.of(1, 1, 0), Window.Axis.of(1, 1, 0));
        Graphs.Definition block = (g, x) -> {
            List<Val> features = new ArrayList<>();
            Val all = x.getFirst();
            for (int layer = 0; layer < 6; layer++) {
                Val weights = g.constant(random(layer, 16, 16L * Math.max(1, layer), 1, 1));
                features.add(Convolutions.conv(g, all, weights, null, window, 1));
                all = Shapes.concat(g, features, 1);
            }
            return Elementwise.unary(g, all, Expr::neg);
        };
        Tensor input = random(9, 1, 16, 5, 5);
        Graphs.assertMatchesReference(Devices.on(device), 1e-5, block, input);
        try (Model model = Graphs.compile(Devices.on(device), block, input)) {
            // The six layers, a change of layout before them, and the last map.
            assertThat(model.profile(1, input).spans())
                    .filteredOn(span -> span.step().kind() == PlanStep.Kind.COMPUTE)
                    .hasSize(8);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void listsAndNestedResultsStayOnTheDevice(Device device, @TempDir Path folder) throws IOException {
        Path file = new Scripts("""
                def forward(self, images: List[Tensor]) -> List[Dict[str, Tensor]]:
                  return [{"sum": torch.add(images[0], images[1]), "first": images[0]}]
                """).write(folder);
        Tensor a = Tensor.of(new float[] {1, 2}, 2);
        try (Model model = Model.load(file, Devices.on(device));
                DeviceTensor image = model.upload(a);
                DeviceOutputs outputs = model.run(image, image)) {
            Map<String, Tensor> expected = model.run(Value.list(a, a)).flattened();
            assertThat(outputs.names()).hasSize(2).containsExactlyElementsOf(expected.keySet());
            expected.forEach((name, tensor) ->
                    assertThat(outputs.tensor(name).download()).isEqualTo(tensor));
        }
    }
}
