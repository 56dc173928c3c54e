package dev.onward.tests.reliability;

import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.untyped;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.tests.Devices;
import dev.onward.tests.Graphs;
import dev.onward.tests.OnnxProtos;
import dev.onward.tests.Proto;
import java.nio.file.Path;
import java.util.List;

/** Small ONNX files that between them use every kind of step and of memory. */
final class Workloads {
    private Workloads() {}

    /** A count for CI, or the full one. */
    static int count(int brief, int full) {
        return Boolean.getBoolean("onward.full") ? full : brief;
    }

    static Path save(Path folder, Proto graph) {
        return OnnxProtos.save(folder, OnnxProtos.model(21, graph));
    }

    /** Tuned kernels, a folded constant, a region that is compiled late, a size that depends on data, and a loop. */
    static Path network(Path folder) {
        Proto body = graph(
                untyped("i go state"), "go next item", node("Tanh", "state", "next"), node("Neg", "next", "item"));
        return save(
                folder,
                graph(
                        List.of(input("x", ElementType.FLOAT32, 1, 16, "h", "w"), input("axes", ElementType.INT64, 2)),
                        "scores positive items",
                        constant("filters", Graphs.random(1, 16, 16, 3, 3)),
                        constant("stored", Graphs.random(2, 24, 16)),
                        constant("rounds", Value.of(2)),
                        node("Transpose", "stored", "weights"),
                        node("Conv", "x filters", "features", "pads", List.of(1, 1, 1, 1)),
                        node("Relu", "features", "active"),
                        node("MaxPool", "active", "pooled", "kernel_shape", List.of(2, 2)),
                        node("ReduceMean", "pooled axes", "means", "keepdims", 0),
                        node("MatMul", "means weights", "scores"),
                        node("Relu", "scores", "clipped"),
                        node("NonZero", "clipped", "positive"),
                        node("Loop", "rounds - scores", "last items", "body", body)));
    }

    /** Inputs of the network, of another shape for each variant. */
    static Tensor[] inputs(int variant) {
        return new Tensor[] {Graphs.random(variant, 1, 16, 2 + variant % 7, 2 + variant / 7), longs(2, 3)};
    }

    /** Negates {@code x} for {@code rounds} rounds, and with {@code gathers} keeps the result of each. */
    static Path loop(Path folder, boolean gathers) {
        Proto body = graph(untyped("i go state"), gathers ? "go next next" : "go next", node("Neg", "state", "next"));
        return save(
                folder,
                graph(
                        List.of(input("x", ElementType.FLOAT32, "n"), input("rounds", ElementType.INT64)),
                        gathers ? "items" : "last",
                        node("Loop", "rounds - x", gathers ? "last items" : "last", "body", body)));
    }

    /** Yields {@code x} repeated to the shape that the second input holds. */
    static Path expansion(Path folder) {
        return save(
                folder,
                graph(
                        List.of(input("x", ElementType.FLOAT32, 1), input("shape", ElementType.INT64, 1)),
                        "large",
                        node("Expand", "x shape", "large")));
    }

    /** The precisions that take different kernels on a device. */
    static List<LoadOptions> precisions(Device device) {
        LoadOptions full = Devices.on(device);
        return device.kind() == Device.Kind.CUDA ? List.of(full, full.withPrecision(Precision.FP16)) : List.of(full);
    }
}
