package dev.onward.formats.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.onward.OnwardException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs against two loopback servers: a hub, and a store that it redirects to. */
class HubTest {
    private static final String COMMIT = "0123456789012345678901234567890123456789";
    private static final String LOCATION = "hf:me/repo/dir/file";
    private static final String URL_PATH = "/me/repo/resolve/main/dir/file";
    private static final byte[] ABC = "abc".getBytes(UTF_8);
    private static final String SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    @TempDir
    Path home;

    private final List<String> requests = new CopyOnWriteArrayList<>();
    private final Map<String, String> variables = new HashMap<>();
    private HttpServer hub;
    private HttpServer store;

    @BeforeEach
    void start() throws IOException {
        hub = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        store = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        hub.start();
        store.start();
        variables.put("HF_HOME", home.toString());
        variables.put("HF_ENDPOINT", address(hub) + "/");
    }

    @AfterEach
    void stop() {
        hub.stop(0);
        store.stop(0);
    }

    private static String address(HttpServer server) {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    private void serve(HttpServer server, String path, HttpHandler handler) {
        server.createContext(path, exchange -> {
            requests.add(path + " " + exchange.getRequestHeaders().getFirst("Authorization"));
            if (server.equals(hub)) {
                exchange.getResponseHeaders().add("X-Repo-Commit", COMMIT);
            }
            handler.handle(exchange);
        });
    }

    private static HttpHandler answer(int status, byte[] body, String... headers) {
        return exchange -> {
            try (exchange) {
                for (int i = 0; i < headers.length; i += 2) {
                    exchange.getResponseHeaders().add(headers[i], headers[i + 1]);
                }
                exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
                exchange.getResponseBody().write(body);
            }
        };
    }

    private static void sendAStart(HttpExchange exchange) throws IOException {
        exchange.sendResponseHeaders(200, 1000);
        exchange.getResponseBody().write(ABC);
        exchange.getResponseBody().flush();
    }

    private Path fetch(String location) {
        return new Hub(variables).fetch(location);
    }

    private void assertFailsCleanly(String message) throws IOException {
        assertThatThrownBy(() -> fetch(LOCATION))
                .isInstanceOf(OnwardException.class)
                .hasMessageContaining(message);
        try (Stream<Path> files = Files.walk(home)) {
            assertThat(files.filter(Files::isRegularFile)).isEmpty();
        }
    }

    @Test
    void downloadsOnceIntoTheHubsLayoutAndReportsProgress() {
        serve(hub, URL_PATH, answer(200, ABC));
        List<String> progress = new ArrayList<>();
        Path file = new Hub(variables)
                .fetch(LOCATION, (path, size) -> bytes -> progress.add(path + " " + bytes + "/" + size));
        assertThat(file)
                .isEqualTo(home.resolve("hub/models--me--repo/snapshots/" + COMMIT + "/dir/file"))
                .hasContent("abc");
        assertThat(home.resolve("hub/models--me--repo/refs/main")).hasContent(COMMIT);
        assertThat(progress).endsWith("dir/file 3/3");
        assertThat(fetch(LOCATION)).isEqualTo(file);
        assertThat(requests).hasSize(1);
    }

    @Test
    void honoursTheCacheVariableARevisionAndOddNames() {
        variables.put("HF_HUB_CACHE", home.resolve("other").toString());
        serve(hub, "/me/repo/resolve/v1.0/a b+c#d?", answer(200, ABC));
        assertThat(fetch("hf:me/repo@v1.0/a b+c#d?"))
                .startsWith(home.resolve("other"))
                .hasContent("abc");
    }

    @ParameterizedTest
    @ValueSource(strings = {COMMIT, "main"})
    void aMirrorMayStateTheCommitOnlyForHeadOrNotAtAll(String stated) {
        variables.put("HF_ENDPOINT", address(store));
        serve(store, URL_PATH, exchange -> {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            (head ? answer(200, new byte[0], "X-Repo-Commit", stated) : answer(200, ABC)).handle(exchange);
        });
        assertThat(fetch(LOCATION)).endsWith(Path.of(stated, "dir/file")).hasContent("abc");
        assertThat(fetch(LOCATION)).hasContent("abc");
        assertThat(requests).hasSize(2);
    }

    @Test
    void offlineUsesOnlyTheCache() throws IOException {
        serve(hub, URL_PATH, answer(200, ABC));
        variables.put("HF_HUB_OFFLINE", "1");
        assertFailsCleanly("HF_HUB_OFFLINE is set");
        assertThat(requests).isEmpty();
        variables.put("HF_HUB_OFFLINE", "0");
        Path file = fetch(LOCATION);
        variables.put("HF_HUB_OFFLINE", "True");
        assertThat(fetch(LOCATION)).isEqualTo(file);
    }

    @Test
    void theTokenGoesToTheHubAlone() {
        variables.put("HF_TOKEN", "secret");
        serve(hub, URL_PATH, answer(307, ABC, "Location", "/renamed"));
        serve(
                hub,
                "/renamed",
                answer(302, ABC, "Location", address(store) + "/blob", "X-Linked-Etag", '"' + SHA256_OF_ABC + '"'));
        serve(store, "/blob", answer(200, ABC));
        assertThat(fetch(LOCATION)).hasContent("abc");
        assertThat(requests).containsExactly(URL_PATH + " Bearer secret", "/renamed Bearer secret", "/blob null");
    }

    @Test
    void aSavedTokenIsUsed() throws IOException {
        Files.writeString(home.resolve("token"), "saved\n");
        serve(hub, URL_PATH, answer(200, ABC));
        fetch(LOCATION);
        assertThat(requests).containsExactly(URL_PATH + " Bearer saved");
    }

    @Test
    void aBrokenDownloadLeavesNothingAndTheNextOneWorks() throws IOException {
        serve(hub, URL_PATH, exchange -> {
            if (requests.size() > 1) {
                answer(200, ABC).handle(exchange);
                return;
            }
            sendAStart(exchange);
            throw new IOException("drops the connection");
        });
        assertFailsCleanly("the connection broke");
        assertThat(fetch(LOCATION)).hasContent("abc");
    }

    @Test
    void aStalledDownloadTimesOut() throws IOException {
        variables.put("HF_HUB_DOWNLOAD_TIMEOUT", "1");
        serve(hub, URL_PATH, HubTest::sendAStart);
        assertFailsCleanly("stalled for 1 s");
    }

    @Test
    void aSilentServerTimesOut() throws IOException {
        variables.put("HF_HUB_ETAG_TIMEOUT", "1");
        serve(hub, URL_PATH, _ -> {});
        assertFailsCleanly("no answer from 127.0.0.1");
    }

    @ParameterizedTest
    @CsvSource({
        "404, X-Error-Code, EntryNotFound, no such file",
        "401, X-Error-Code, GatedRepo, HF_TOKEN",
        "302, Location, " + URL_PATH + ", redirected more than 10 times",
        "200, X-Linked-Size, 4, 'expected 4 bytes, but received 3'",
        "200, X-Linked-Etag, " + COMMIT + "012345678901234567890123, SHA-256"
    })
    void aWrongAnswerIsRefused(int status, String header, String value, String message) throws IOException {
        serve(hub, URL_PATH, answer(status, ABC, header, value));
        assertFailsCleanly(message);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hf:me/repo",
                "hf:me/repo/",
                "hf:../repo/f",
                "hf:me/../f",
                "hf:me/repo/../f",
                "hf:me/repo//f",
                "hf:me/repo/a\\..\\f",
                "hf:me/repo@../f",
                "hf:me--you/repo/f"
            })
    void namesCannotLeaveTheCache(String location) {
        assertThatThrownBy(() -> fetch(location))
                .isInstanceOf(OnwardException.class)
                .hasMessageStartingWith("expected");
        assertThat(home).isEmptyDirectory();
    }

    @Test
    void configurationComesFromAboveTheOnnxFolderAndItsAbsenceIsRemembered() {
        serve(hub, "/me/repo/resolve/main/onnx/file", answer(200, ABC));
        serve(hub, "/me/repo/resolve/" + COMMIT + "/config.json", answer(200, ABC));
        serve(hub, "/me/repo/resolve/" + COMMIT + "/preprocessor_config.json", answer(404, ABC));
        Path model = fetch("hf:me/repo/onnx/file");
        new Hub(variables).fetchConfiguration("hf:me/repo/onnx/file");
        new Hub(variables).fetchConfiguration("hf:me/repo/onnx/file");
        assertThat(model.getParent().resolveSibling("config.json")).hasBinaryContent(ABC);
        assertThat(requests).hasSize(3);
    }

    @Test
    void concurrentFetchesAgree() {
        serve(hub, URL_PATH, answer(200, ABC));
        assertThat(IntStream.range(0, 6)
                        .parallel()
                        .mapToObj(_ -> fetch(LOCATION))
                        .distinct())
                .singleElement()
                .satisfies(file -> assertThat(file).hasContent("abc"));
    }

    @Test
    void externalDataComesFromTheSameCommit() {
        serve(hub, URL_PATH, answer(200, modelWithDataIn("weights/all.bin")));
        serve(hub, "/me/repo/resolve/" + COMMIT + "/dir/weights/all.bin", answer(200, ABC));
        assertThat(fetch(LOCATION).resolveSibling("weights/all.bin")).hasContent("abc");
    }

    @Test
    void externalDataCannotLeaveTheModelsFolder() {
        serve(hub, URL_PATH, answer(200, modelWithDataIn("../all.bin")));
        assertThatThrownBy(() -> fetch(LOCATION)).hasMessageContaining("expected a plain path");
        assertThat(requests).hasSize(1);
    }

    /** As little of an ONNX model as has an external initialiser. */
    private static byte[] modelWithDataIn(String name) {
        ByteString entry =
                field(1, ByteString.copyFromUtf8("location")).concat(field(2, ByteString.copyFromUtf8(name)));
        ByteString tensor = field(13, entry).concat(field(14, 1));
        return field(1, 8).concat(field(7, field(5, tensor))).toByteArray();
    }

    private static ByteString field(int number, ByteString value) {
        return UnknownFieldSet.newBuilder()
                .mergeLengthDelimitedField(number, value)
                .build()
                .toByteString();
    }

    private static ByteString field(int number, int value) {
        return UnknownFieldSet.newBuilder()
                .mergeVarintField(number, value)
                .build()
                .toByteString();
    }
}
