package dev.onward.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Expr;
import dev.onward.ops.Recurrences;
import dev.onward.ops.RecurrentCells;
import dev.onward.tests.Graphs;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What large files cost. The measure of work is what it allocates, which does not depend on the machine's load. */
class CostTest {
    private static final LoadOptions OPTIONS = LoadOptions.on(Device.cpu()).withThreads(1);

    @TempDir
    Path folder;

    private static long allocatedBy(Runnable work) {
        ThreadMXBean meter = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = meter.getCurrentThreadAllocatedBytes();
        work.run();
        return meter.getCurrentThreadAllocatedBytes() - before;
    }

    @ParameterizedTest
    @CsvSource({"BRANCHES, 1100", "MANY_OUTPUTS, 500"})
    void aWarmCallGrowsInProportion(Sized kind, int size) throws IOException {
        try (Model small = Model.load(kind.write(folder, size), OPTIONS);
                Model large = Model.load(kind.write(folder, 10 * size), OPTIONS)) {
            assertInProportion(() -> small.run(Sized.INPUT), () -> large.run(Sized.INPUT));
        }
    }

    /** Each pass reads another slice and writes another item, and so has launches of its own. */
    @Test
    void aLongLoopPlansItsPassesOnlyOnce() {
        Graphs.Definition recurrence = (g, x) -> {
            Recurrences.Cell cell = RecurrentCells.simple(g.constant(Graphs.random(1, 16, 16)), null, Expr::tanh);
            return Recurrences.run(g, cell, x.getFirst(), List.of(g.constant(Graphs.random(2, 1, 16))), null, false)
                    .outputs();
        };
        Tensor few = Graphs.random(3, 20, 1, 16);
        Tensor many = Graphs.random(3, 200, 1, 16);
        try (Model small = Graphs.compile(OPTIONS, recurrence, few);
                Model large = Graphs.compile(OPTIONS, recurrence, many)) {
            assertInProportion(() -> small.run(few), () -> large.run(many));
        }
    }

    private static void assertInProportion(Runnable small, Runnable large) {
        long few = Long.MAX_VALUE;
        long many = Long.MAX_VALUE;
        for (int call = 0; call < 10; call++) {
            few = Math.min(few, allocatedBy(small));
            many = Math.min(many, allocatedBy(large));
        }
        assertThat(many).isLessThan(12 * few);
    }

    /** Building any of these up to the limit allocates several gigabytes. */
    @ParameterizedTest
    @CsvSource({
        "DOUBLING_IN_BRANCHES, 18",
        "DOUBLING_IN_BRANCHES, 60",
        "DOUBLING_BY_ARMS, 17",
        "DOUBLING_BY_ARMS, 60",
        "LOOPS_IN_BRANCHES, 70"
    })
    void aProgramThatGrowsInsideBranchesIsRefusedEarly(Sized kind, int size) throws IOException {
        Path file = kind.write(folder, size);
        assertThat(allocatedBy(() -> assertThatThrownBy(() -> Growth.open(file, OPTIONS))
                        .isInstanceOf(OnwardException.class)
                        .hasMessageContaining("past the limit 'nodes'")))
                .isLessThan(400 << 20);
    }

    @Test
    void armsThatAreSeldomOrNeverTakenDoNotCountForEveryPass() throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor) -> Tensor:
                  for i in range(128):
                    if torch.eq(i, 0):
                      for j in range(100):
                        for k in range(60):
                          unused = torch.sin(x)
                    if torch.lt(i, 0):
                      for j in range(128):
                        for k in range(128):
                          x = torch.sin(x)
                  return torch.neg(torch.neg(x))""").write(folder);
        try (Model model = Model.load(file, OPTIONS)) {
            assertThat(model.run(Sized.INPUT).tensor(0)).isEqualTo(Sized.INPUT);
        }
    }
}
