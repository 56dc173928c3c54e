package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.Value;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The evaluator's rules, on programs that are written as PyTorch saves them. */
class TorchScriptTest {
    private static final Tensor PAIR = Tensor.of(new float[] {1, 2}, 2);
    private static final Tensor NEGATIVE = Tensor.of(new float[] {-1, -2}, 2);

    @TempDir
    Path folder;

    private Model load(Device device, String methods) throws IOException {
        return Model.load(new Scripts(methods).write(folder), Devices.on(device));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "3 | torch.div(x, torch.add(x, 1)) | int64[1] | 0",
                "4 | torch.div(x, torch.add(x, 1)) | float32[1] | 0.75",
                "4 | torch.full([1], 7) | float32[1] | 7",
                "5 | torch.full([1], 7) | int64[1] | 7",
                "7 | torch.linspace(2, 3) | float32[100] | 2",
                "8 | torch.logspace(2, 3) | float32[100] | 100"
            })
    void operatorsFollowTheVersionOfTheFile(String version, String expression, String type, float first)
            throws IOException {
        try (Model model = Model.load(new Scripts("def forward(self, x):\n  return " + expression)
                .with("version", version)
                .write(folder))) {
            Tensor result = model.run(Tensor.of(new long[] {3}, 1)).tensor(0);
            assertThat(result).hasToString(type);
            assertThat(result.toFloatArray()[0]).isEqualTo(first);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void anUnsupportedOperatorFailsOnlyWhereItRuns(Device device) throws IOException {
        try (Model model = load(device, """
                def forward(self, x: Tensor) -> Tensor:
                  if bool(torch.lt(torch.sum(x), 0)):
                    y = torch.linalg_eigvals(x)
                  else:
                    y = torch.neg(x)
                  return y
                """)) {
            assertThat(model.run(PAIR).tensor(0)).isEqualTo(NEGATIVE);
            assertThatThrownBy(() -> model.run(NEGATIVE))
                    .isInstanceOf(OnwardException.class)
                    .hasMessage(
                            "code/__torch__.py, line 4 (y = torch.linalg_eigvals(x)): the operator aten::linalg_eigvals is not supported");
            assertThat(model.run(PAIR).tensor(0)).isEqualTo(NEGATIVE);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aStructureThatDependsOnDataIsBuiltOnceForEachAnswer(Device device) throws IOException {
        LoadOptions options = Devices.on(device).withFixedSizes(false);
        CountedScript script = new CountedScript(new Scripts("""
                def forward(self, x: Tensor) -> List[Tensor]:
                  return torch.unbind(torch.index(x, [torch.gt(x, 0)]))
                """).write(folder));
        try (Model model = Model.compile(script, options)) {
            for (int round = 0; round < 3; round++) {
                assertThat(model.run(PAIR).get(0).tensors())
                        .containsExactly(Tensor.of(new float[] {1}), Tensor.of(new float[] {2}));
                assertThat(model.run(NEGATIVE).get(0).tensors()).isEmpty();
            }
            assertThat(script.builds())
                    .as("one that counts, and one for each count")
                    .isEqualTo(3);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aWriteThatMayOrMayNotReachATensorIsRefusedWhereThatIsRead(Device device) throws IOException {
        try (Model model = load(device, """
                def pick(self, x: Tensor) -> Tensor:
                  if bool(torch.lt(torch.sum(x), 0)):
                    y = x
                  else:
                    y = torch.neg(x)
                  return torch.abs_(y)
                def forward(self, x: Tensor) -> Tensor:
                  y = (self).pick(x, )
                  return torch.add(x, y)
                """)) {
            assertThat(model.call("pick", NEGATIVE).tensor(0)).isEqualTo(PAIR);
            assertThat(NEGATIVE.toFloatArray()).containsExactly(-1, -2);
            assertThatThrownBy(() -> model.run(PAIR))
                    .hasMessageContainingAll("line 10", "cannot tell whether an in-place write");
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void onlyASessionKeepsStateAndOnlyFromCallsThatSucceed(Device device) throws IOException {
        Path file = new Scripts("""
                def forward(self, step: int=1) -> int:
                  self.count = torch.add(self.count, step)
                  if torch.gt(self.count, 100):
                    ops.prim.RaiseException(torch.format("{} is too many", self.count))
                  return self.count
                """).attributes(Scripts.text("count") + "K\12").write(folder);
        try (Model model = Model.load(file, Devices.on(device));
                Session session = model.newSession()) {
            assertThat(session.run().get(0)).isEqualTo(Value.of(11));
            assertThat(session.run(Value.of(5)).get(0)).isEqualTo(Value.of(16));
            assertThatThrownBy(() -> session.run(Value.of(90))).hasMessageContaining("106 is too many");
            assertThat(session.run(Map.of()).get(0)).isEqualTo(Value.of(17));
            for (int call = 0; call < 2; call++) {
                assertThat(model.run().get(0)).isEqualTo(Value.of(11));
            }
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void treesGoInAndOut(Device device) throws IOException {
        try (Model model = load(device, """
                def forward(self, parts: Dict[str, List[Tuple[Tensor, float]]], key: str) -> Tuple[Dict[int, Tensor], Optional[str]]:
                  x, gain, = (parts[key])[-1]
                  return ({torch.len(parts): torch.mul(x, gain)}, torch.upper(key))
                """)) {
            Value parts = new Value.Dictionary(Map.of("a", Value.list(Value.list(PAIR, Value.of(-1.0)))));
            assertThat(model.run(parts, Value.of("a")).values())
                    .containsExactly(new Value.Dictionary(Map.of(1L, NEGATIVE)), Value.of("A"));
            assertThatThrownBy(() -> model.run(parts, Value.of("b")))
                    .hasMessageContaining("there is no key 'b' among [a]");
            assertThatThrownBy(() -> model.run(Value.list(PAIR), Value.of("a")))
                    .hasMessage(
                            "the input 'parts': expected Dict[str, List[Tuple[Tensor, float]]], but found a sequence of 1");
            assertThatThrownBy(() -> model.run(parts)).hasMessageContaining("expected 2 inputs");
            assertThatThrownBy(() -> model.call("backward"))
                    .hasMessage("there is no method 'backward'; the model has [forward]");
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aFileFromCudaRunsOnResidentTensorsOfAnySize(Device device) throws IOException {
        LoadOptions options = Devices.on(device);
        CountedScript script = new CountedScript(new Scripts("""
                def forward(self, x: Tensor) -> Tensor:
                  y = torch.to(x, dtype=6, layout=0, device=torch.device("cuda:0"))
                  return torch.matmul(y, self.weight)
                """)
                .attributes(Scripts.text("weight") + Scripts.tensor("cuda:0", 1, List.of(2, 2), List.of(1, 3)))
                .with("data/0", Tensor.of(new float[] {0, 1, 2, 3, 4, 5}, 6).toByteArray())
                .write(folder));
        try (Model model = Model.compile(script, options);
                DeviceTensor row = model.upload(PAIR.reshape(1, 2));
                DeviceOutputs outputs = model.run(row)) {
            assertThat(outputs.tensor(0).download()).isEqualTo(Tensor.of(new float[] {5, 14}, 1, 2));
            int builds = script.builds();
            assertThat(model.run(Tensor.of(new float[] {1, 0, 0, 1}, 2, 2))
                            .tensor(0)
                            .toFloatArray())
                    .containsExactly(1, 4, 2, 5);
            assertThat(script.builds()).isEqualTo(builds);
        }
    }
}
