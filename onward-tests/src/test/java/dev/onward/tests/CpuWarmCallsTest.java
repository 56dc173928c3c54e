package dev.onward.tests;

import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.onward.Model;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What depends on the JIT compiler and on how the JVM was started. Each case has a JVM of its own. */
class CpuWarmCallsTest {
    private static final int CALLS = 200;

    private static Val layer(GraphBuilder g, Val x, int size, int stride, int outputs, int groups) {
        Window.Axis axis = Window.Axis.of(size, stride, size / 2);
        Val filters = g.constant(random(size, outputs, x.dim(1).value() / groups, size, size));
        Val y = Convolutions.conv(g, x, filters, null, Window.of(axis, axis), groups);
        return Elementwise.unary(g, y, v -> v.mul(Activations.sigmoid(v)).min(1));
    }

    /** Uses every kind of micro-kernel. */
    private static Val network(GraphBuilder g, List<Val> inputs) {
        Val x = layer(g, layer(g, layer(g, inputs.getFirst(), 5, 2, 32, 1), 3, 1, 32, 1), 3, 1, 32, 32);
        Window.Axis axis = Window.Axis.of(3, 2, 1);
        x = layer(g, Pools.max(g, x, Window.of(axis, axis)), 1, 1, 64, 1);
        x = Normalisations.softmax(
                g, Shapes.reshape(g, x, List.of(Dim.of(64), x.count().floorDiv(64))), List.of(1));
        return MatMuls.matmul(g, g.constant(random(9, 1, 64)), x);
    }

    /** Fails if results ever change, and prints their sum of squares and the bytes that a warm call allocates. */
    static void main(String[] arguments) {
        Tensor input = random(1, 1, 3, 90, 90);
        ThreadMXBean meter = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (Model model = Graphs.compile(CpuTargets.threads(2), CpuWarmCallsTest::network, input)) {
            Tensor first = model.run(input).tensor(0);
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 50 && least > Long.parseLong(arguments[0]); round++) {
                long before = meter.getTotalThreadAllocatedBytes();
                for (int call = 0; call < CALLS; call++) {
                    if (!model.run(input).tensor(0).equals(first)) {
                        throw new AssertionError("a result changed");
                    }
                }
                least = (meter.getTotalThreadAllocatedBytes() - before) / CALLS;
            }
            System.out.println(least + " "
                    + Arrays.stream(first.toDoubleArray()).map(v -> v * v).sum());
        }
        if (Thread.getAllStackTraces().keySet().stream()
                .anyMatch(t -> t.getName().startsWith("onward-cpu"))) {
            throw new AssertionError("a thread outlived the model");
        }
    }

    private static List<String> launch(long allowance, String... flags) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(List.of(flags));
        command.addAll(List.of(
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                CpuWarmCallsTest.class.getName(),
                Long.toString(allowance)));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        List<String> lines = process.inputReader().readAllLines();
        assertThat(process.waitFor()).as("%s", lines).isZero();
        assertThat(Long.parseLong(lines.getLast().substring(0, lines.getLast().indexOf(' '))))
                .isLessThan(allowance);
        return lines;
    }

    private static double checksum(List<String> lines) {
        return Double.parseDouble(lines.getLast().substring(lines.getLast().indexOf(' ')));
    }

    @Test
    void callsRepeatAndAllocateLittleWithTheVectorModuleAndWithout() throws IOException, InterruptedException {
        long allowance = 8000;
        List<String> vectors = launch(allowance, "--add-modules", "jdk.incubator.vector");
        List<String> scalars = launch(allowance);
        assertThat(vectors).noneMatch(line -> line.contains("--add-modules"));
        assertThat(scalars)
                .filteredOn(line -> line.contains("--add-modules jdk.incubator.vector"))
                .hasSize(1);
        assertThat(Math.abs(checksum(scalars) / checksum(vectors) - 1)).isLessThan(1e-4);
    }
}
