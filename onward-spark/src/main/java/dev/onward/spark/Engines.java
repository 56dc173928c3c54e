package dev.onward.spark;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.Precision;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The engines of this executor. They outlast tasks and jobs, and only the latest few of the unused ones are kept. */
final class Engines {
    private static final int MOST_IDLE = 4;
    private static final Logger LOG = LoggerFactory.getLogger(Engines.class);
    /** The most recently used come last. */
    private static final SequencedMap<List<Object>, Slot> SLOTS = new LinkedHashMap<>();

    /** @param settings is equal for orders that make the same of a model */
    record Order(String settings, Shipment shipment, Precision precision, Engine.Opener opener)
            implements Serializable {}

    private static final class Slot {
        /** Guarded by the lock of all slots, so that loading one model does not hold up the tasks of another. */
        int users;

        private @Nullable Engine<?> engine;
        /** Holds the model's files, which the engine reads for as long as it lives. */
        private @Nullable Path folder;

        synchronized Engine<?> open(Order order, LoadOptions options) throws IOException {
            if (engine == null) {
                if (folder == null) {
                    // Unlike the system's temporary folder, a cluster can clear this up after an executor that is
                    // killed.
                    folder = Files.createTempDirectory(Path.of(SparkFiles.getRootDirectory()), "onward-");
                }
                engine = order.opener.open(order.shipment.unpack(folder), options);
                LOG.info("Loaded {} for {}", order.shipment.model(), options.device());
            }
            return engine;
        }

        synchronized void close() {
            if (engine != null) {
                engine.close();
            }
            if (folder != null) {
                FileUtils.deleteQuietly(folder.toFile());
            }
        }
    }

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> keepIdle(0), "onward-engines"));
    }

    private Engines() {}

    /** The engine for a task, which may use it until it ends. */
    static Engine<?> borrow(Order order, TaskContext task) throws IOException {
        LoadOptions options = LoadOptions.on(device(task.resourcesJMap()))
                .withPrecision(order.precision)
                .withThreads(task.cpus());
        Slot slot = take(List.of(order.settings, order.shipment.identity(), options.device(), options.threads()));
        task.addTaskCompletionListener((TaskCompletionListener) _ -> giveBack(slot));
        return slot.open(order, options);
    }

    /** The first GPU of a task, or the CPU if it has none. */
    static Device device(Map<String, ResourceInformation> resources) {
        ResourceInformation gpus = resources.get("gpu");
        if (gpus == null || gpus.addresses().length == 0) {
            return Device.cpu();
        }
        String address = gpus.addresses()[0];
        if (!address.matches("[0-9]{1,4}")) {
            throw new OnwardException("expected Spark to give a GPU by its number, but found '" + address + "'");
        }
        return Device.cuda(Integer.parseInt(address));
    }

    private static synchronized Slot take(List<Object> key) {
        Slot slot = SLOTS.computeIfAbsent(key, _ -> new Slot());
        SLOTS.putLast(key, slot);
        slot.users++;
        return slot;
    }

    private static synchronized void giveBack(Slot used) {
        used.users--;
        keepIdle(MOST_IDLE);
    }

    private static synchronized void keepIdle(int most) {
        List<Slot> surplus = SLOTS.reversed().values().stream()
                .filter(slot -> slot.users == 0)
                .skip(most)
                .toList();
        SLOTS.values().removeAll(surplus);
        surplus.forEach(Slot::close);
    }
}
