package dev.onward.cli;

import dev.onward.Device;
import dev.onward.DeviceTensor;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.PlanStep;
import dev.onward.Profile;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.trace.TraceFile;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "bench", description = "Times a model once it is warm, on random inputs where no file is given.")
final class BenchCommand extends InputsCommand {
    private static final int MOST_PROFILED_CALLS = 51;

    @Option(names = "--seconds", paramLabel = "S", description = "How long to measure. The default is 3.")
    double seconds = 3;

    @Option(names = "--warmup", paramLabel = "S", description = "The longest time to warm. The default is 10.")
    double warmup = 10;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Option(names = "--profile", description = "Also time each kernel and copy, under the names of the model's nodes.")
    boolean profiles;

    @Option(names = "--trace", paramLabel = "FILE.json", description = "Profile, and save a trace for Perfetto.")
    @Nullable
    Path trace;

    private final Map<String, Object> report = new LinkedHashMap<>();
    private @Nullable Profile profile;

    @Override
    public Integer call() throws IOException {
        LoadOptions options = loadOptions();
        if (!(seconds > 0 && warmup >= 0 && Double.isFinite(seconds + warmup))) {
            throw wrongCall(
                    "expected --seconds above 0 and --warmup of at least 0, but found " + seconds + " and " + warmup);
        }
        Path file = locate(location);
        report.put("model", location);
        report.put("device", device.toString());
        report.put("precision", precision.toString());
        report.put("threads", threads);
        long start = System.nanoTime();
        try (Model model = Model.load(file, options)) {
            putMillis("load_ms", Timings.millisSince(start));
            withInputs(model, file, inputs -> measure(model, inputs));
        }
        if (json) {
            if (profile != null) {
                report.put(
                        "profile",
                        profile.totals().stream().map(PlanTable::fields).toList());
            }
            out().println(Json.of(report));
        } else {
            report.forEach((key, value) -> out().printf("%-16s %s%n", key, value));
            if (profile != null) {
                PlanTable.print(out(), profile);
            }
        }
        if (profile != null && trace != null) {
            TraceFile.write(trace, profile);
        }
        return 0;
    }

    private void measure(Model model, Map<String, Value> named) {
        report.put(
                "inputs",
                named.entrySet().stream()
                        .map(input -> input.getKey() + ": "
                                + (input.getValue() instanceof Tensor tensor
                                        ? tensor
                                        : input.getValue().tensors()))
                        .collect(Collectors.joining(", ")));
        Value[] inputs = named.values().stream().toArray(Value[]::new);
        long start = System.nanoTime();
        model.run(inputs);
        putMillis("first_run_ms", Timings.millisSince(start));
        timeWarm(model, inputs);
        if (profiles || trace != null) {
            profile(model, inputs);
        }
    }

    /** Takes about half as long as the timing did. */
    private void profile(Model model, Value[] inputs) {
        long start = System.nanoTime();
        model.profile(1, inputs);
        int calls = (int) Math.clamp(500 * seconds / Timings.millisSince(start), 1, MOST_PROFILED_CALLS);
        Profile found = model.profile(calls, inputs);
        for (PlanStep.Kind kind : PlanStep.Kind.values()) {
            putMillis("steps_" + kind + "_ms", found.nanos(kind) / 1e6);
        }
        profile = found;
    }

    private void timeWarm(Model model, Value[] inputs) {
        Runnable fromHost = () -> model.run(inputs);
        if (device.kind() != Device.Kind.CUDA) {
            time(fromHost, seconds);
            return;
        }
        List<Tensor> tensors =
                Arrays.stream(inputs).flatMap(input -> input.tensors().stream()).toList();
        List<DeviceTensor> uploaded = new ArrayList<>();
        try {
            timeResident(model, tensors, uploaded, fromHost);
        } finally {
            uploaded.forEach(DeviceTensor::close);
        }
    }

    private void timeResident(Model model, List<Tensor> tensors, List<DeviceTensor> uploaded, Runnable fromHost) {
        Runnable onDevice =
                () -> model.run(uploaded.getFirst(), uploaded.stream().skip(1).toArray(DeviceTensor[]::new))
                        .close();
        boolean resident =
                !tensors.isEmpty() && tensors.stream().noneMatch(tensor -> tensor.type() == ElementType.STRING);
        if (resident) {
            tensors.forEach(tensor -> uploaded.add(model.upload(tensor)));
            resident = succeeds(onDevice);
        }
        report.put("device_resident", resident);
        if (!resident) {
            putMillis("host_median_ms", time(fromHost, seconds).millis(0.5));
            return;
        }
        time(onDevice, seconds / 2);
        Timings.warm(fromHost, warmup);
        putMillis("host_median_ms", Timings.of(fromHost, seconds / 2).millis(0.5));
    }

    /** A model refuses device tensors if it takes or returns what cannot be one. */
    private static boolean succeeds(Runnable call) {
        try {
            call.run();
            return true;
        } catch (OnwardException _) {
            return false;
        }
    }

    private Timings time(Runnable call, double duration) {
        report.put("steady", Timings.warm(call, warmup));
        Timings timings = Timings.of(call, duration);
        report.put("calls", timings.count());
        putMillis("min_ms", timings.millis(0));
        putMillis("median_ms", timings.millis(0.5));
        putMillis("p99_ms", timings.millis(0.99));
        return timings;
    }

    private void putMillis(String key, double millis) {
        report.put(key, BigDecimal.valueOf(millis).setScale(millis < 1 ? 5 : 3, RoundingMode.HALF_EVEN));
    }
}
