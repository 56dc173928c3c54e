package dev.onward.tests;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.tests.OnnxProtos.call;
import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.floats;
import static dev.onward.tests.OnnxProtos.function;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.load;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.model;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.save;
import static dev.onward.tests.OnnxProtos.untyped;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Region;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.passes.ScaleFolding;
import dev.onward.passes.Stretch;
import dev.onward.plan.Folder;
import dev.onward.source.ModelFiles;
import dev.onward.source.SourceModel;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Functions, control flow, and how much of a graph is known before it runs. */
class OnnxStructureTest {
    private static final Tensor YES = Tensor.of(new boolean[] {true});
    private static final Tensor NO = Tensor.of(new boolean[] {false});

    @TempDir
    Path folder;

    private Model open(Device device, Proto model) {
        return Model.load(save(folder, model), Devices.on(device));
    }

    private SourceModel source(Proto... nodes) {
        return (SourceModel) ModelFiles.open(save(folder, model(21, graph(untyped("x"), "y", nodes))));
    }

    /** The graph for one float input of a shape, before any pass. */
    private static Region build(SourceModel source, Folder constants, List<Dim> shape) {
        GraphBuilder g = new GraphBuilder(constants);
        List<Val> inputs = List.of(Val.of(new Type.Array(FLOAT32, shape)));
        return g.finish(inputs, source.build(g, inputs));
    }

    private Region imported(List<Dim> shape, Proto... nodes) {
        try (SourceModel source = source(nodes);
                Folder constants = new Folder(1)) {
            return build(source, constants, shape);
        }
    }

    @Test
    void shapeArithmeticFoldsIntoPlainSizes() {
        Dim batch = Symbol.size("batch").dim();
        Dim tokens = Symbol.size("tokens").dim();
        Region graph = imported(
                List.of(batch, tokens, Dim.of(8)),
                constant("zero", longs(0)),
                constant("one", longs(1)),
                constant("heads", longs(2, -1)),
                constant("table", counting(0, 16, 8)),
                node("Shape", "x", "shape"),
                node("Gather", "shape zero", "b"),
                node("Gather", "shape one", "t"),
                node("Slice", "table zero t", "positions"),
                node("Add", "x positions", "sum"),
                node("Mul", "b t", "rows"),
                node("Concat", "rows heads", "target", "axis", 0),
                node("Reshape", "sum target", "y"));
        assertThat(graph.nodes()).noneMatch(node -> node.op() instanceof Op.Control);
        assertThat(graph.results().getFirst().shape()).containsExactly(batch.times(tokens), Dim.of(2), Dim.of(4));
    }

    @Test
    void enlargingByAWholeNumberIsIndexArithmetic() {
        Dim width = Symbol.size("width").dim();
        Region graph = imported(List.of(width), constant("scales", floats(3)), node("Resize", "x - scales", "y"));
        Op.Map map = (Op.Map) graph.nodes().getLast().op();
        assertThat(map.axes().extents()).containsExactly(width.times(3));
        assertThat(map.body())
                .isEqualTo(graph.parameters()
                        .getFirst()
                        .at(map.axes().index().getFirst().floorDiv(3)));
    }

    @Test
    void batchNormFoldsIntoTheConvolutionBeforeIt() {
        try (SourceModel source = source(
                        constant("w", counting(1, 2, 1, 1)),
                        constant("statistic", floats(1, 4)),
                        node("Conv", "x w", "c"),
                        node("BatchNormalization", "c statistic statistic statistic statistic", "y", "epsilon", 0f));
                Folder constants = new Folder(1)) {
            Region graph = build(source, constants, Dim.list(1, 1, 50));
            Stretch folded =
                    new ScaleFolding().apply(new Stretch(graph.nodes(), Set.copyOf(graph.results()), constants));
            assertThat(folded.nodes()).hasSize(1);
            Pattern.Conv conv = (Pattern.Conv)
                    Objects.requireNonNull(((Op.Map) folded.nodes().getFirst().op()).pattern());
            assertThat(conv.weights().tensor()).isEqualTo(floats(1, 4).reshape(2, 1, 1));
            assertThat(Objects.requireNonNull(conv.bias()).tensor()).isEqualTo(floats(0, -4));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void functionsTakeAttributesDefaultsAndFewerInputs(Device device) {
        Proto slope = new Proto().add(1, "alpha").add(20, 1).add(21, "slope");
        Proto function = function(
                        "leak", "p top", "q", node("LeakyRelu", "p", "r").add(5, slope), node("Clip", "r - top", "q"))
                .add(11, new Proto().add(1, "slope").add(2, 0.5f).add(20, 1));
        Proto graph = graph(
                List.of(input("x", FLOAT32, 2)),
                "y z",
                constant("limit", floats(1).reshape()),
                call("leak", "x", "y"),
                call("leak", "x limit", "z", "slope", 0.25f));
        try (Model model = open(device, model(21, graph).add(25, function))) {
            assertThat(model.run(floats(-4, 3)).values()).containsExactly(floats(-2, 3), floats(-1, 1));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void branchesMayDifferInRankAndAxesMayBeData(Device device) {
        Proto sum = graph(List.of(), "s", node("ReduceSum", "x axes", "s", "keepdims", 0));
        Proto graph = graph(
                List.of(input("x", FLOAT32, 2, 2), input("axes", INT64, 1), input("c", BOOL)),
                "y",
                node("If", "c", "chosen", "then_branch", sum, "else_branch", graph(List.of(), "x")),
                node("Neg", "chosen", "y"));
        Tensor x = counting(1, 2, 2);
        try (Model model = open(device, model(21, graph))) {
            assertThat(model.run(x, longs(0), YES).tensor(0)).isEqualTo(floats(-4, -6));
            assertThat(model.run(x, longs(0), NO).tensor(0))
                    .isEqualTo(floats(-1, -2, -3, -4).reshape(2, 2));
            assertThatThrownBy(() -> model.run(x, longs(2), YES)).hasMessageContainingAll("(ReduceSum", "found 2");
            assertThat(model.run(x, longs(-1), YES).tensor(0)).isEqualTo(floats(-3, -7));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aLoopGrowsWhatItCarriesAndMayNotRunAtAll(Device device) {
        Proto body = graph(
                untyped("i go v"),
                "again longer item",
                constant("two", longs(2).reshape()),
                node("Less", "i two", "again"),
                node("Concat", "v x", "longer", "axis", 0),
                node("Neg", "x", "item"));
        Proto graph = graph(
                List.of(input("n", INT64), input("c", BOOL), input("x", FLOAT32, 1)),
                "y items",
                node("Loop", "n c x", "y items", "body", body));
        try (Model model = open(device, model(21, graph))) {
            assertThat(model.run(longs(9).reshape(), YES, floats(5)).values())
                    .containsExactly(floats(5, 5, 5, 5), floats(-5, -5, -5).reshape(3, 1));
            assertThat(model.run(longs(1).reshape(), YES, floats(5)).values())
                    .containsExactly(floats(5, 5), floats(-5).reshape(1, 1));
            assertThat(model.run(longs(9).reshape(), NO, floats(5)).values())
                    .containsExactly(floats(5), floats().reshape(0, 1));
        }
    }

    private static Proto runningSum() {
        return graph(untyped("total item"), "next next", node("Add", "total item", "next"));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aScanFollowsItsAxesAndDirections(Device device) {
        List<Integer> one = List.of(1);
        Proto scan = node(
                "Scan",
                "a b",
                "y z",
                "body",
                runningSum(),
                "num_scan_inputs",
                1,
                "scan_input_axes",
                one,
                "scan_input_directions",
                one,
                "scan_output_axes",
                one,
                "scan_output_directions",
                one);
        List<Tensor> inputs = List.of(floats(0, 0), counting(1, 2, 3));
        try (Model model = load(folder, Devices.on(device), inputs, "y z", scan)) {
            assertThat(model.run(inputs.toArray(Value[]::new)).values())
                    .containsExactly(floats(6, 15), floats(6, 5, 3, 15, 11, 6).reshape(2, 3));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void theOldestScanHasALengthForEachItemOfItsBatch(Device device) {
        Proto graph = graph(
                List.of(input("lengths", INT64, 2), input("start", FLOAT32, 2), input("x", FLOAT32, 2, 3)),
                "y z",
                node("Scan", "lengths start x", "y z", "body", runningSum(), "num_scan_inputs", 1));
        try (Model model = open(device, model(8, graph))) {
            assertThat(model.run(longs(3, 1), floats(0, 10), counting(1, 2, 3)).values())
                    .containsExactly(floats(6, 14), floats(1, 3, 6, 14, 0, 0).reshape(2, 3));
            assertThatThrownBy(() -> model.run(longs(4, 1), floats(0, 10), counting(1, 2, 3)))
                    .hasMessageContainingAll("(Scan", "up to 3");
        }
    }
}
