package dev.onward.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.server.ServedModel;
import dev.onward.server.Server;
import dev.onward.server.ServerOptions;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A server on a free loopback port with one model, named m, and a client for it. In JSON, ' stands for ". */
final class Served implements AutoCloseable {
    static final String INFER = "/v2/models/m/infer";
    static final int BODY_BYTES = 1 << 20;
    static final Duration PATIENCE = Duration.ofSeconds(60);

    /** Bytes are held as ISO 8859-1 text. */
    record Reply(int status, String body, String jsonLength) {}

    final Server server;
    private final Model model;
    private final HttpClient client = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    Served(ServedModel served, ServerOptions options) {
        model = served.model();
        server = new Server(options);
        server.serve(List.of(served));
    }

    Served(Model model) {
        this(new ServedModel("m", model, 1, false), options(null, 8, PATIENCE));
    }

    static ServerOptions options(String token, int queue, Duration timeout) {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        return new ServerOptions(address, token, 1, queue, BODY_BYTES, 3 * BODY_BYTES / 2, timeout);
    }

    /** From x to y. */
    static Model model(LoadOptions options, Port x, Graphs.Definition graph) {
        Port y = new Port("y", Port.Kind.TENSOR, false, null, null);
        return Model.compile(SourceModel.of(List.of(x), List.of(y), (g, in) -> List.of(graph.apply(g, in))), options);
    }

    /** Returns a tensor of any shape and, if the type is null, of any type. */
    static Model echo(ElementType type) {
        Port x = new Port("x", Port.Kind.TENSOR, false, type, null);
        return model(LoadOptions.on(Device.cpu()), x, (_, in) -> in.getFirst());
    }

    static String query(String datatype, String shape, String data) {
        return "{'inputs':[{'name':'x','datatype':'" + datatype + "','shape':" + shape + ",'data':" + data + "}]}";
    }

    static byte[] json(String text) {
        return text.replace('\'', '"').getBytes(UTF_8);
    }

    Reply get(String path, String... headers) {
        return send(request(path, headers)).join();
    }

    Reply infer(String json, String... headers) {
        return submit(json, headers).join();
    }

    CompletableFuture<Reply> submit(String json, String... headers) {
        return post(HttpRequest.BodyPublishers.ofByteArray(json(json)), headers);
    }

    CompletableFuture<Reply> post(HttpRequest.BodyPublisher body, String... headers) {
        return send(request(INFER, headers).POST(body));
    }

    private HttpRequest.Builder request(String path, String... headers) {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(server.uri().resolve(path)).timeout(PATIENCE);
        return headers.length == 0 ? request : request.headers(headers);
    }

    private CompletableFuture<Reply> send(HttpRequest.Builder request) {
        return client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString(ISO_8859_1))
                .thenApply(response -> new Reply(
                        response.statusCode(),
                        response.body().replace('"', '\''),
                        response.headers()
                                .firstValue("Inference-Header-Content-Length")
                                .orElse("")));
    }

    /** Starts an exchange that a well-behaved client would not. */
    Socket open(String text) throws IOException {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), server.uri().getPort());
        socket.setSoTimeout((int) PATIENCE.toMillis());
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
        return socket;
    }

    void awaitMetric(String line) {
        await(() -> get("/metrics").body().contains(line + "\n"));
    }

    void awaitHeld(int requests) {
        awaitMetric("onward_requests_held{model='m'} " + requests + ".0");
    }

    static void await(BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(PATIENCE);
            LockSupport.parkNanos(1_000_000);
        }
    }

    @Override
    public void close() {
        client.shutdownNow();
        server.close();
        model.close();
    }
}
