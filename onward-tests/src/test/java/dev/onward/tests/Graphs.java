package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.source.SourceModel;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Builds, runs and compares small graphs that are written in Java. */
public final class Graphs {
    /** A graph of one output. */
    public interface Definition extends BiFunction<GraphBuilder, List<Val>, Val> {}

    private Graphs() {}

    /** A model that declares inputs of the examples' types and shapes. */
    public static Model compile(
            LoadOptions options,
            int outputs,
            BiFunction<GraphBuilder, List<Val>, List<Val>> graph,
            Tensor... examples) {
        List<Port> ins = IntStream.range(0, examples.length)
                .mapToObj(i -> Port.tensor("x" + i, examples[i].type(), examples[i].shape()))
                .toList();
        List<Port> outs = IntStream.range(0, outputs)
                .mapToObj(i -> new Port("y" + i, Port.Kind.TENSOR, false, null, null))
                .toList();
        return Model.compile(SourceModel.of(ins, outs, graph), options);
    }

    public static Model compile(LoadOptions options, Definition graph, Tensor... examples) {
        return compile(options, 1, (g, x) -> List.of(graph.apply(g, x)), examples);
    }

    public static Tensor run(LoadOptions options, Definition graph, Tensor... inputs) {
        try (Model model = compile(options, graph, inputs)) {
            Outputs outputs = model.run((Value[]) inputs);
            return outputs.tensor(0);
        }
    }

    /** The result of the definitions as they are written: on the interpreter, with no passes. */
    public static Tensor reference(Definition graph, Tensor... inputs) {
        return run(LoadOptions.on(Device.interpreter()).withPasses(false), graph, inputs);
    }

    /** Asserts that a device gives the reference result, with fixed sizes and with symbolic ones. */
    public static void assertMatchesReference(
            LoadOptions options, double tolerance, Definition graph, Tensor... inputs) {
        Tensor expected = reference(graph, inputs);
        assertClose(run(options, graph, inputs), expected, tolerance);
        assertClose(run(options.withFixedSizes(false), graph, inputs), expected, tolerance);
    }

    /** Floats that are uniform between -1 and 1. */
    public static Tensor random(long seed, long... shape) {
        SplittableRandom random = new SplittableRandom(seed);
        float[] values = new float[Sizes.count(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat(-1, 1);
        }
        return Tensor.of(values, shape);
    }

    /** Asserts that no element is further off than a share of the largest, and that NaNs and infinities agree. */
    public static void assertClose(Tensor actual, Tensor expected, double tolerance) {
        assertThat(actual.toString()).isEqualTo(expected.toString());
        double[] found = actual.toDoubleArray();
        double[] wanted = expected.toDoubleArray();
        double largest = 0;
        for (double value : wanted) {
            largest = Double.isFinite(value) ? Math.max(largest, Math.abs(value)) : largest;
        }
        for (int i = 0; i < found.length; i++) {
            if (Double.compare(found[i], wanted[i]) != 0 && !(Math.abs(found[i] - wanted[i]) <= tolerance * largest)) {
                throw new AssertionError(
                        "element " + i + " of " + expected + " is " + found[i] + ", but should be " + wanted[i]);
            }
        }
    }
}
