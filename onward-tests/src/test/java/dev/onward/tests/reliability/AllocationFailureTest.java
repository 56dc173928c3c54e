package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OutOfMemoryException;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.backend.Probe;
import dev.onward.tests.Devices;
import dev.onward.tests.OnnxProtos;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Makes each allocation of a model's life fail in turn: on the heap, on the host, and each kind of the driver's. */
@Isolated
@ParameterizedClass
@MethodSource(Devices.FAST)
class AllocationFailureTest {
    private final Device device;

    @TempDir
    Path folder;

    AllocationFailureTest(Device device) {
        this.device = device;
    }

    /** Refuses one allocation and all after it, until the step that made it has failed. */
    private static final class Shortage {
        private final AtomicInteger left;
        private final Set<String> sites;
        private volatile boolean over;

        Shortage(int allocations, Set<String> sites) {
            this.left = new AtomicInteger(allocations);
            this.sites = sites;
        }

        boolean refuses(String site) {
            int before = left.getAndDecrement();
            if (before == 0) {
                sites.add(site);
            }
            return before <= 0 && !over;
        }

        /** A step that the shortage hits fails with the right exception, and then works. */
        <T> T step(Supplier<T> action) {
            if (!over) {
                try {
                    T result = action.get();
                    assertThat(left.get()).as("a refusal went unnoticed").isNotNegative();
                    return result;
                } catch (OutOfMemoryException _) {
                    over = true;
                }
            }
            return action.get();
        }
    }

    private void failEachInTurn(Function<Shortage, List<Object>> life) {
        Set<String> sites = ConcurrentHashMap.newKeySet();
        try (Holdings holdings = new Holdings(device)) {
            List<Object> expected = life.apply(new Shortage(0, sites));
            Map<String, Long> held = holdings.now();
            for (int allocations = 0; ; allocations++) {
                Shortage shortage = new Shortage(allocations, sites);
                holdings.failWhen(shortage::refuses);
                assertThat(life.apply(shortage))
                        .as("results around allocation %s", allocations)
                        .isEqualTo(expected);
                assertThat(holdings.now())
                        .as("holdings after allocation %s", allocations)
                        .isEqualTo(held);
                if (!shortage.over) {
                    break;
                }
            }
        }
        assertThat(sites).contains(Probe.HEAP_ALLOCATION);
        assertThat(sites)
                .containsAll(
                        device.kind() == Device.Kind.CUDA
                                ? List.of("cuMemAlloc_v2", "cuMemAllocHost_v2", "cuStreamCreate", "cuModuleLoadData")
                                : List.of(Probe.HOST_ALLOCATION));
    }

    @Test
    void aGraphSurvivesEach() {
        Path file = Workloads.network(folder);
        Tensor[] inputs = Workloads.inputs(30);
        LoadOptions options = Workloads.precisions(device).getLast();
        failEachInTurn(shortage -> {
            List<Object> results = new ArrayList<>();
            try (Model model = shortage.step(() -> Model.load(file, options));
                    DeviceTensor image = shortage.step(() -> model.upload(inputs[0]));
                    DeviceTensor axes = shortage.step(() -> model.upload(inputs[1]));
                    DeviceOutputs outputs = shortage.step(() -> model.run(image, axes))) {
                results.add(shortage.step(outputs.tensor(0)::download));
                results.add(shortage.step(() -> model.run(inputs)));
                results.add(shortage.step(() -> model.run(inputs)));
            }
            return results;
        });
    }

    /** The constant of the branch is folded while the branch is built, where a failure must not be taken for its own. */
    @Test
    void aScriptKeepsItsStateAndItsBranchesThroughEach() throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor) -> Tensor:
                  self.calls = torch.add(self.calls, 1)
                  if bool(torch.gt(torch.sum(x), 0)):
                    y = torch.mul(x, float(torch.sum(torch.ones([40, 40]))))
                  else:
                    y = torch.neg(x)
                  return torch.add(y, self.calls)
                """).attributes(Scripts.text("calls") + "K\0").write(folder);
        Tensor x = OnnxProtos.floats(1, 2);
        failEachInTurn(shortage -> {
            try (Model model = shortage.step(() -> Model.load(file, device));
                    Session session = shortage.step(model::newSession)) {
                return List.of(shortage.step(() -> session.run(x)), shortage.step(() -> session.run(x)));
            }
        });
    }
}
