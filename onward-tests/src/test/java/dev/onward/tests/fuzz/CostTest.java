package dev.onward.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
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
            long few = Long.MAX_VALUE;
            long many = Long.MAX_VALUE;
            for (int call = 0; call < 10; call++) {
                few = Math.min(few, allocatedBy(() -> small.run(Sized.INPUT)));
                many = Math.min(many, allocatedBy(() -> large.run(Sized.INPUT)));
            }
            assertThat(many).isLessThan(12 * few);
        }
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
