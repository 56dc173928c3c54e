package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.CancelledException;
import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.backend.Probe;
import dev.onward.tests.Devices;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Many threads on one model, and closing it under them. */
@Isolated
@ParameterizedClass
@MethodSource(Devices.FAST)
class SharingTest {
    private static final int THREADS = 32;

    /** More than a session remembers launches for. */
    private static final int SHAPES = 40;

    private static final long SPARE_HEAP_BYTES = 4 << 20;

    private final Device device;
    private final List<Tensor[]> inputs =
            IntStream.range(0, SHAPES).mapToObj(Workloads::inputs).toList();

    @TempDir
    Path folder;

    SharingTest(Device device) {
        this.device = device;
    }

    /** Starts a task on each of the threads, of which every other is virtual. */
    private static List<FutureTask<Void>> start(IntConsumer task, List<Thread> threads) {
        List<FutureTask<Void>> tasks = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            int number = i;
            tasks.add(new FutureTask<>(() -> task.accept(number), null));
            threads.add((i % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(tasks.getLast()));
        }
        return tasks;
    }

    private static void await(List<FutureTask<Void>> tasks) throws Exception {
        for (FutureTask<Void> task : tasks) {
            task.get(10, TimeUnit.MINUTES);
        }
    }

    private static void onAllThreads(IntConsumer task) throws Exception {
        await(start(task, new ArrayList<>()));
    }

    /** Holds each thread inside its first call until all are, so that the model has as many sessions as it can need. */
    private static void holdUntilAllAreInside(Holdings holdings) {
        Set<Thread> arrived = ConcurrentHashMap.newKeySet();
        Phaser all = new Phaser(THREADS);
        holdings.failWhen(site -> {
            if (site.equals(Probe.HEAP_ALLOCATION) && !all.isTerminated() && arrived.add(Thread.currentThread())) {
                all.arriveAndAwaitAdvance();
                all.forceTermination();
            }
            return false;
        });
    }

    @Test
    void everyAnswerIsTheSingleThreadedOneAndMemoryStaysFlat() throws Exception {
        try (Holdings holdings = new Holdings(device);
                Model model = Model.load(
                        Workloads.network(folder), Workloads.precisions(device).getLast())) {
            List<Outputs> expected = inputs.stream().map(model::run).toList();
            holdUntilAllAreInside(holdings);
            int rounds = 4;
            int calls = Math.ceilDiv(Workloads.count(12_000, 100_000), rounds * THREADS);
            List<Long> used = new ArrayList<>();
            List<Long> heap = new ArrayList<>();
            for (int round = 0; round < rounds; round++) {
                long seed = (long) round * THREADS;
                onAllThreads(thread -> new SplittableRandom(seed + thread)
                        .ints(calls, 0, SHAPES)
                        .forEach(shape ->
                                assertThat(model.run(inputs.get(shape))).isEqualTo(expected.get(shape))));
                used.add(model.memory().used());
                heap.add(Holdings.liveHeapBytes());
            }
            // A session's pool and its remembered launches come and go with the shapes, but within fixed bounds.
            assertThat(used.getLast()).as("bytes %s", used).isLessThan(used.getFirst() * 5 / 4);
            assertThat(heap.getLast()).as("heap %s", heap).isLessThan(heap.get(1) * 5 / 4 + SPARE_HEAP_BYTES);
        }
    }

    @Test
    void closingUnderCallersEndsEachCallOrRefusesIt() throws Exception {
        Path file = Workloads.network(folder);
        try (Holdings holdings = new Holdings(device)) {
            Outputs expected;
            try (Model model = Model.load(file, device)) {
                expected = model.run(inputs.getFirst());
            }
            Map<String, Long> held = holdings.now();
            for (int round = 0; round < Workloads.count(5, 20); round++) {
                Model model = Model.load(file, device);
                Session shared = model.newSession();
                AtomicInteger finished = new AtomicInteger();
                int closesAfter = 1 + 10 * round;
                onAllThreads(thread -> assertThatThrownBy(() -> {
                            while (true) {
                                Outputs outputs =
                                        thread % 4 == 0 ? shared.run(inputs.getFirst()) : model.run(inputs.getFirst());
                                assertThat(outputs).isEqualTo(expected);
                                if (finished.incrementAndGet() >= closesAfter) {
                                    (thread % 4 == 0 ? (AutoCloseable) shared : model).close();
                                }
                            }
                        })
                        .isInstanceOf(IllegalStateException.class)
                        .hasMessageEndingWith("is closed"));
                assertThatThrownBy(model::newSession).hasMessage("the model is closed");
                assertThatThrownBy(() -> model.upload(inputs.getFirst()[0])).hasMessage("the model is closed");
                assertThat(holdings.now()).isEqualTo(held);
            }
        }
    }

    @Test
    void closingAnInputUnderCallersEndsEachCallOrRefusesIt() throws Exception {
        try (Model model = Model.load(Workloads.network(folder), Devices.on(device));
                DeviceTensor axes = model.upload(inputs.getFirst()[1])) {
            Tensor expected = model.run(inputs.getFirst()).tensor(0);
            DeviceTensor image = model.upload(inputs.getFirst()[0]);
            AtomicInteger finished = new AtomicInteger();
            onAllThreads(_ -> assertThatThrownBy(() -> {
                        while (true) {
                            try (DeviceOutputs outputs = model.run(image, axes)) {
                                assertThat(outputs.tensor(0).download()).isEqualTo(expected);
                            }
                            if (finished.incrementAndGet() > 100) {
                                image.close();
                            }
                        }
                    })
                    .hasMessage("the device tensor is closed"));
        }
    }

    @Test
    void interruptedCallersGetTheAnswerOrACancellation() throws Exception {
        try (Model model = Model.load(Workloads.network(folder), Devices.on(device))) {
            List<Outputs> expected = inputs.stream().map(model::run).toList();
            List<Thread> threads = new ArrayList<>();
            List<FutureTask<Void>> tasks = start(
                    thread -> {
                        for (int call = thread, cancelled = 0; cancelled < 5; call++) {
                            try {
                                assertThat(model.run(inputs.get(call % SHAPES))).isEqualTo(expected.get(call % SHAPES));
                            } catch (CancelledException _) {
                                assertThat(Thread.interrupted()).isTrue();
                                cancelled++;
                            }
                        }
                    },
                    threads);
            while (!tasks.stream().allMatch(FutureTask::isDone)) {
                Thread.sleep(20);
                threads.forEach(Thread::interrupt);
            }
            await(tasks);
            assertThat(inputs.stream().map(model::run)).isEqualTo(expected);
        }
    }
}
