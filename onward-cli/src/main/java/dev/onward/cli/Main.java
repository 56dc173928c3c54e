package dev.onward.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onward.Device;
import dev.onward.OnwardException;
import dev.onward.Precision;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point. The exit status is 0, 1 for a failure or 2 for a wrong call. */
@Command(
        name = "onward",
        description = "Runs exported neural networks on the CPU or an NVIDIA GPU.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        usageHelpWidth = 100,
        sortOptions = false,
        subcommands = {
            DetectCommand.class,
            ClassifyCommand.class,
            SegmentCommand.class,
            RunCommand.class,
            VerifyCommand.class,
            BenchCommand.class,
            TuneCommand.class,
            InspectCommand.class,
            DiffCommand.class,
            ServeCommand.class,
            DevicesCommand.class,
            CompletionCommand.class
        })
public final class Main {
    @Option(names = "--debug", scope = ScopeType.INHERIT, description = "Show the stack trace of an error.")
    boolean debug;

    private Main() {}

    public static void main(String[] args) {
        VectorModule.load();
        System.exit(execute(new PrintWriter(System.out, true, UTF_8), new PrintWriter(System.err, true, UTF_8), args));
    }

    /** Runs a command in this process and returns its exit status. */
    public static int execute(PrintWriter out, PrintWriter err, String... args) {
        Main main = new Main();
        CommandLine commandLine = new CommandLine(main)
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .registerConverter(Device.class, converter(Device::parse))
                .registerConverter(Precision.class, converter(Main::precision))
                .registerConverter(NamedShape.class, converter(NamedShape::parse))
                .setParameterExceptionHandler((e, _) -> wrongCall(e, err))
                .setExecutionExceptionHandler((e, _, _) -> main.fail(e, err));
        try {
            return commandLine.execute(args);
        } catch (Error e) {
            return main.fail(e, err);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static Precision precision(String name) {
        return Arrays.stream(Precision.values())
                .filter(precision -> precision.toString().equals(name))
                .findFirst()
                .orElseThrow(() ->
                        new IllegalArgumentException("expected fp32, tf32, fp16 or bf16, but found '" + name + "'"));
    }

    private static <T> ITypeConverter<T> converter(Function<String, T> parse) {
        return text -> {
            try {
                return parse.apply(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }

    private static int wrongCall(ParameterException e, PrintWriter err) {
        CommandLine command = e.getCommandLine();
        err.println("onward: " + e.getMessage());
        UnmatchedArgumentException.printSuggestions(e, err);
        if (!command.getSubcommands().isEmpty()) {
            err.println("The commands are "
                    + String.join(", ", command.getSubcommands().keySet()) + ".");
        }
        err.println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    private int fail(Throwable error, PrintWriter err) {
        err.println("onward: " + describe(error));
        trace(error, err);
        return ExitCode.SOFTWARE;
    }

    void trace(Throwable error, PrintWriter err) {
        if (debug) {
            error.printStackTrace(err);
        }
    }

    static String describe(Throwable error) {
        return switch (error) {
            case OnwardException _ -> String.valueOf(error.getMessage());
            case OutOfMemoryError _ ->
                "out of memory (" + error.getMessage() + "); ONWARD_OPTS=-Xmx8g, for example, allows more";
            default -> "internal error: " + error + " (--debug shows where)";
        };
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"Onward " + (version == null ? "(not packaged)" : version), "Java " + Runtime.version()
            };
        }
    }
}
