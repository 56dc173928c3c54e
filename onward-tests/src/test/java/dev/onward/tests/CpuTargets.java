package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Tensor;
import java.util.List;
import java.util.function.Supplier;

/** Runs graphs on the CPU at each vector width, with bounds checks and without. */
final class CpuTargets {
    private static final String WIDTH = "onward.cpu.vectorBits";
    private static final String CHECKED = "onward.cpu.checkBounds";

    /** The first is scalar code, as without the incubator module. */
    private static final List<String> WIDTHS = List.of("32", "128", "256", "512");

    private CpuTargets() {}

    private static <T> T with(String property, String value, Supplier<T> action) {
        String before = System.setProperty(property, value);
        try {
            return action.get();
        } finally {
            if (before == null) {
                System.clearProperty(property);
            } else {
                System.setProperty(property, before);
            }
        }
    }

    static <T> T unchecked(Supplier<T> action) {
        return with(CHECKED, "false", action);
    }

    static <T> T checked(String width, Supplier<T> action) {
        return with(CHECKED, "true", () -> with(WIDTH, width, action));
    }

    static LoadOptions threads(int count) {
        return LoadOptions.on(Device.cpu()).withThreads(count);
    }

    /** Asserts the reference result at every width and with free sizes, and the same bits on any number of threads. */
    static void assertMatchesReference(double tolerance, Graphs.Definition graph, Tensor... inputs) {
        Tensor expected = Graphs.reference(graph, inputs);
        for (String width : WIDTHS) {
            Graphs.assertClose(checked(width, () -> Graphs.run(threads(3), graph, inputs)), expected, tolerance);
        }
        Tensor free = checked("256", () -> Graphs.run(threads(2).withFixedSizes(false), graph, inputs));
        Graphs.assertClose(free, expected, tolerance);
        Tensor alone = unchecked(() -> Graphs.run(threads(1), graph, inputs));
        Graphs.assertClose(alone, expected, tolerance);
        assertThat(unchecked(() -> Graphs.run(threads(5), graph, inputs))).isEqualTo(alone);
    }
}
