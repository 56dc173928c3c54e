package dev.onward.cli;

import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.server.ServedModel;
import dev.onward.server.Server;
import dev.onward.server.ServerOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "serve", description = "Serves models over HTTP by the KServe v2 protocol, until it is stopped.")
final class ServeCommand extends Subcommand {
    private static final Pattern NAMED = Pattern.compile("([\\w.-]+)=(.+)");
    private static final int BATCH_ROWS = 32;
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @Parameters(
            arity = "1..*",
            paramLabel = "[NAME=]MODEL",
            description = MODEL_HELP + " The default name is the file's stem.")
    List<String> locations = new ArrayList<>();

    @Option(names = "--port", paramLabel = "N", description = "The default is 8000, and 0 takes a free one.")
    int port = 8000;

    @Option(names = "--host", paramLabel = "ADDRESS", description = "The default is 127.0.0.1. Others need a token.")
    String host = "127.0.0.1";

    @Option(
            names = "--token-file",
            paramLabel = "FILE",
            description = "Holds the bearer token that clients must send. The default is the variable ONWARD_TOKEN.")
    @Nullable
    Path tokenFile;

    @Option(
            names = "--batch",
            paramLabel = "NAME[=ROWS]",
            description = "Join waiting requests for this model, whose rows must be independent, up to 32 rows.")
    List<String> batched = new ArrayList<>();

    @Option(names = "--workers", paramLabel = "N", description = "Calls at once on each model. The default is 2.")
    int workers = 2;

    @Option(
            names = "--queue",
            paramLabel = "N",
            description = "Requests that a model holds before it answers 429. The default is 256.")
    int queue = 256;

    @Option(names = "--max-body", paramLabel = "MIB", description = "The largest request. The default is 64.")
    int bodyMebibytes = 64;

    @Override
    public Integer call() {
        LoadOptions options = loadOptions();
        Map<String, String> named = named();
        Map<String, Integer> rows = batchRows(named);
        List<ServedModel> models = new ArrayList<>();
        try (Server server = new Server(serverOptions(options.limits().timeout().orElse(TIMEOUT)))) {
            named.forEach((name, location) ->
                    models.add(ServedModel.load(name, locate(location), options, rows.getOrDefault(name, 1))));
            server.serve(models);
            awaitStop(server, "Serving " + String.join(", ", named.keySet()) + " at " + server.uri());
        } finally {
            models.forEach(served -> served.model().close());
        }
        return 0;
    }

    private Map<String, String> named() {
        Map<String, String> named = new LinkedHashMap<>();
        for (String argument : locations) {
            Matcher parts = NAMED.matcher(argument);
            boolean hasName = parts.matches() && !Files.exists(Path.of(argument));
            String name = hasName ? parts.group(1) : argument.replaceAll("^.*[/\\\\]|(?<=[^/\\\\])\\.[^./\\\\]*$", "");
            if (!name.matches("[^\\p{Cntrl}%]+") || name.matches("\\.\\.?")) {
                throw wrongCall("'" + name + "' cannot be a name in a URL; give one as NAME=" + argument);
            }
            if (named.put(name, hasName ? parts.group(2) : argument) != null) {
                throw wrongCall("two models are named '" + name + "'; give one another name as NAME=" + argument);
            }
        }
        return named;
    }

    private Map<String, Integer> batchRows(Map<String, String> named) {
        Map<String, Integer> rows = new HashMap<>();
        for (String argument : batched) {
            String name = named.containsKey(argument) ? argument : argument.replaceFirst("=[0-9]{1,4}$", "");
            int count = name.equals(argument) ? BATCH_ROWS : Integer.parseInt(argument.substring(name.length() + 1));
            if (!named.containsKey(name) || count < 1 || count > ServedModel.MOST_ROWS) {
                throw wrongCall("expected --batch NAME or NAME=ROWS with a name of " + named.keySet() + " and 1 to "
                        + ServedModel.MOST_ROWS + " rows, but found '" + argument + "'");
            }
            rows.put(name, count);
        }
        return rows;
    }

    private ServerOptions serverOptions(Duration timeout) {
        if (bodyMebibytes < 1 || bodyMebibytes > 1024) {
            throw wrongCall("expected 1 to 1024 MiB for --max-body, but found " + bodyMebibytes);
        }
        try {
            return new ServerOptions(
                    new InetSocketAddress(host, port),
                    tokenFile == null ? System.getenv("ONWARD_TOKEN") : readToken(tokenFile),
                    workers,
                    queue,
                    bodyMebibytes << 20,
                    Runtime.getRuntime().maxMemory() / 4,
                    timeout);
        } catch (IllegalArgumentException e) {
            throw wrongCall(String.valueOf(e.getMessage()));
        }
    }

    private static String readToken(Path file) {
        try {
            return Files.readString(file).replace("\uFEFF", "").strip();
        } catch (IOException e) {
            throw new OnwardException("cannot read a token as UTF-8 text from " + file, e);
        }
    }

    /** A signal ends the process from a hook, which halts since a stop that was asked for is no failure. */
    private void awaitStop(Server server, String greeting) {
        Thread hook = new Thread(() -> {
            server.close();
            Runtime.getRuntime().halt(0);
        });
        Runtime.getRuntime().addShutdownHook(hook);
        out().println(greeting);
        try {
            new CountDownLatch(1).await();
        } catch (InterruptedException _) {
            Runtime.getRuntime().removeShutdownHook(hook);
        }
    }
}
