package dev.onward.cli;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.Precision;
import dev.onward.formats.hub.Hub;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The options and streams that every command has. */
abstract class Subcommand implements Callable<Integer> {
    static final String MODEL_HELP = "A model file, or hf:OWNER/REPO/PATH for one on the Hugging Face hub.";

    @Spec
    CommandSpec spec = CommandSpec.create();

    @Option(names = "--device", description = "cpu (the default), cuda, cuda:N or interpreter.")
    Device device = Device.cpu();

    @Option(names = "--precision", description = "fp32, tf32, fp16 or bf16. The default is the model's own types.")
    Precision precision = Precision.MODEL;

    @Option(names = "--threads", paramLabel = "N", description = "CPU threads. The default is all that may be used.")
    int threads = LoadOptions.on(Device.cpu()).threads();

    @Option(
            names = "--method",
            paramLabel = "NAME",
            description = "The method of a TorchScript module. The default is forward.")
    String method = Method.FORWARD;

    @Mixin
    LimitOptions limitOptions = new LimitOptions();

    @Option(names = "--no-passes", hidden = true)
    boolean noPasses;

    @Option(names = "--free-sizes", hidden = true)
    boolean freeSizes;

    LoadOptions loadOptions() {
        try {
            return LoadOptions.on(device)
                    .withPrecision(precision)
                    .withThreads(threads)
                    .withMethod(method)
                    .withLimits(limitOptions.limits())
                    .withPasses(!noPasses)
                    .withFixedSizes(!freeSizes);
        } catch (IllegalArgumentException e) {
            throw wrongCall(String.valueOf(e.getMessage()));
        }
    }

    /** The file that a model's location stands for. */
    Path locate(String location) {
        return Hub.isLocation(location)
                ? Hub.fromEnvironment().fetch(location, (path, size) -> new DownloadBar(path, size, err()))
                : Path.of(location);
    }

    ParameterException wrongCall(String message) {
        return new ParameterException(spec.commandLine(), message);
    }

    PrintWriter out() {
        return spec.commandLine().getOut();
    }

    PrintWriter err() {
        return spec.commandLine().getErr();
    }
}
