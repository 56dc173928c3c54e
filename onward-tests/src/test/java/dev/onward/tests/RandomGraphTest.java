package dev.onward.tests;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded random graphs give the plain interpreter's results everywhere: with passes or none, sizes fixed or free. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class RandomGraphTest {
    private final Device device;

    RandomGraphTest(Device device) {
        this.device = device;
    }

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("onward.test.graphs", 120));
    }

    private static Outputs run(RandomGraph graph, LoadOptions options) {
        Tensor[] inputs = graph.inputs();
        try (Model model = Graphs.compile(options, RandomGraph.OUTPUTS, graph::build, inputs)) {
            return model.run(inputs);
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void allWaysAgree(int seed) {
        LoadOptions options = Devices.on(device);
        RandomGraph graph = new RandomGraph(seed);
        Outputs expected = run(graph, LoadOptions.on(Device.interpreter()).withPasses(false));
        for (LoadOptions way : List.of(
                options,
                options.withFixedSizes(false),
                options.withPasses(false).withFixedSizes(seed % 2 == 0))) {
            Outputs found = run(graph, way);
            for (int i = 0; i < expected.size(); i++) {
                Graphs.assertClose(found.tensor(i), expected.tensor(i), 1e-4);
            }
        }
    }
}
