package dev.onward.tests;

import static dev.onward.tests.Served.query;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.ir.Stop;
import dev.onward.ops.Gathers;
import dev.onward.server.ServedModel;
import dev.onward.tests.Served.Reply;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Batches, overload, time-outs and stopping. The model's first call waits at a gate, so that the rest must queue. */
class ServerQueueTest {
    private static final String SEVEN = query("INT64", "[1]", "[7]");

    private final CompletableFuture<Void> entered = new CompletableFuture<>();
    private final CompletableFuture<Void> gate = new CompletableFuture<>();

    /** Squares the numbers below 100, and fails on others. */
    private Served squares(LoadOptions options, int batchRows, int queue) {
        Tensor table = Tensor.of(LongStream.range(0, 100).map(i -> i * i).toArray(), 100);
        Model model = Served.model(options, new Port("x", Port.Kind.TENSOR, false, ElementType.INT64, null), (g, x) -> {
            entered.complete(null);
            gate.join();
            return Gathers.gather(g, g.constant(table), x.getFirst(), 0);
        });
        return new Served(new ServedModel("m", model, batchRows, true), Served.options(null, queue, Served.PATIENCE));
    }

    private Served squares(int queue) {
        return squares(LoadOptions.on(Device.cpu()), 1, queue);
    }

    private List<CompletableFuture<Reply>> queueUp(Served served, String... queries) {
        List<CompletableFuture<Reply>> replies = new ArrayList<>(List.of(served.submit(SEVEN)));
        entered.join();
        for (String query : queries) {
            replies.add(served.submit(query));
            served.awaitMetric("onward_requests_waiting{model='m'} " + (replies.size() - 1) + ".0");
        }
        return replies;
    }

    private static List<String> data(List<CompletableFuture<Reply>> replies) {
        return replies.stream()
                .map(CompletableFuture::join)
                .map(reply -> reply.status() == 200
                        ? reply.body().replaceAll(".*'shape':|'data':|}]}", "")
                        : Integer.toString(reply.status()))
                .toList();
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void waitingRequestsOfOneShapeRunTogetherAndGetTheirOwnRows(Device device) {
        try (Served served = squares(Devices.on(device), 4, 16)) {
            var replies = queueUp(
                    served,
                    query("INT64", "[1,2]", "[1,2]"),
                    query("INT64", "[1,3]", "[1,2,3]"),
                    query("INT64", "[2,2]", "[3,4,5,6]"),
                    query("INT64", "[5,2]", "[0,1,2,3,4,5,6,7,8,9]"),
                    query("INT64", "[0,2]", "[]"));
            gate.complete(null);
            assertThat(data(replies))
                    .containsExactly(
                            "[1],[49]",
                            "[1,2],[1,4]",
                            "[1,3],[1,4,9]",
                            "[2,2],[9,16,25,36]",
                            "[5,2],[0,1,4,9,16,25,36,49,64,81]",
                            "[0,2],[]");
            served.awaitMetric("onward_batch_requests_count{model='m'} 5");
            served.awaitMetric("onward_requests_total{model='m',status='200'} 6.0");
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aBadRequestDoesNotFailItsBatch(Device device) {
        try (Served served = squares(Devices.on(device), 4, 16)) {
            var replies = queueUp(served, SEVEN, query("INT64", "[1]", "[100]"), SEVEN);
            gate.complete(null);
            assertThat(data(replies)).containsExactly("[1],[49]", "[1],[49]", "400", "[1],[49]");
        }
    }

    @Test
    void rowsThatWouldNeedMuchPaddingWaitForTheNextCall() {
        try (Served served = squares(LoadOptions.on(Device.cpu()), 32, 16)) {
            var replies = queueUp(served, Collections.nCopies(10, SEVEN).toArray(String[]::new));
            gate.complete(null);
            assertThat(data(replies)).containsOnly("[1],[49]");
            served.awaitMetric("onward_batch_requests_sum{model='m'} 11.0");
            served.awaitMetric("onward_batch_requests_count{model='m'} 3");
        }
    }

    /** Their bytes go into buffers that later requests use again or, past the server's room for those, on the heap. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void largeBinaryRequestsKeepTheirOwnBytes(Device device) {
        Port x = Port.tensor("x", ElementType.INT32, -1, -1);
        Model echo = Served.model(Devices.on(device), x, (_, in) -> in.getFirst());
        try (Served served =
                new Served(new ServedModel("m", echo, 4, true), Served.options(null, 8, Served.PATIENCE))) {
            Random random = new Random(1);
            for (int round = 0; round < 20; round++) {
                byte[] data = new byte[4 * random.nextInt(8_000, 40_000)];
                byte[] json = Served.json("{'parameters':{'binary_data_output':true},'inputs':[{'name':'x','datatype':"
                        + "'INT32','shape':[1," + data.length / 4 + "],'parameters':{'binary_data_size':" + data.length
                        + "}}]}");
                Map<String, CompletableFuture<Reply>> replies = new HashMap<>();
                for (int client = 0; client < 3; client++) {
                    random.nextBytes(data);
                    byte[] body = Arrays.copyOf(json, json.length + data.length);
                    System.arraycopy(data, 0, body, json.length, data.length);
                    replies.put(
                            new String(data, ISO_8859_1).replace('"', '\''),
                            served.post(
                                    BodyPublishers.ofByteArray(body),
                                    "Inference-Header-Content-Length",
                                    Integer.toString(json.length)));
                }
                replies.forEach((sent, reply) ->
                        assertThat(reply.join().body().endsWith(sent)).isTrue());
                served.awaitHeld(0);
            }
        }
    }

    @Test
    void aModelWithoutRowsIsNotBatched() {
        LoadOptions options = LoadOptions.on(Device.cpu());
        try (Model fixed = Served.model(options, Port.tensor("x", ElementType.INT64, 1), (_, x) -> x.getFirst())) {
            assertThatThrownBy(() -> new ServedModel("m", fixed, 2, false))
                    .hasMessageContaining("first size is free, but found x: int64[1]");
        }
        Model constant = Served.model(
                options, Port.tensor("x", ElementType.INT64, -1), (g, _) -> g.constant(Tensor.of(new int[3], 3)));
        try (Served served =
                new Served(new ServedModel("m", constant, 4, false), Served.options(null, 1, Served.PATIENCE))) {
            assertThat(served.infer(SEVEN).body()).contains("cannot be batched: expected 1 rows in the output 'y'");
        }
    }

    @Test
    void aFullQueueAnswers429AndRecovers() {
        try (Served served = squares(2)) {
            var replies = queueUp(served, SEVEN);
            assertThat(served.infer(SEVEN + " ".repeat(900_000)).status()).isEqualTo(429);
            assertThat(served.get("/v2/health/ready").status()).isEqualTo(200);
            gate.complete(null);
            assertThat(data(replies)).containsOnly("[1],[49]");
            served.awaitHeld(0);
            assertThat(served.infer(SEVEN).status()).isEqualTo(200);
        }
    }

    @Test
    void fullMemoryAnswers429() {
        String large = SEVEN + " ".repeat(900_000);
        try (Served served = squares(8)) {
            var replies = queueUp(served, large);
            Reply refused = served.infer(large);
            gate.complete(null);
            assertThat(refused.status()).isEqualTo(429);
            assertThat(refused.body()).contains("memory");
            assertThat(data(replies)).containsOnly("[1],[49]");
        }
    }

    @Test
    void aRequestLeavesTheQueueWhenItsTimeIsUp() {
        try (Served served = squares(8)) {
            queueUp(served);
            Reply late = served.infer("{'parameters':{'timeout':1000}," + SEVEN.substring(1));
            gate.complete(null);
            assertThat(late.status()).isEqualTo(504);
            assertThat(late.body()).contains("1 ms");
        }
    }

    @Test
    void aCallThatRunsPastItsTimeIsStopped() {
        Port x = new Port("x", Port.Kind.TENSOR, false, ElementType.INT64, null);
        Model model = Served.model(LoadOptions.on(Device.cpu()), x, (_, in) -> {
            while (!gate.isDone()) {
                Stop.check();
            }
            return in.getFirst();
        });
        try (Served served = new Served(model)) {
            Reply late = served.infer("{'parameters':{'timeout':200000}," + SEVEN.substring(1));
            gate.complete(null);
            assertThat(late.status()).isEqualTo(504);
            assertThat(served.infer(SEVEN).status()).isEqualTo(200);
        }
    }

    @Test
    void aBodyThatStallsOrBreaksOffGivesUpItsPlace() throws IOException {
        String start = "POST " + Served.INFER + " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{";
        ServedModel model = new ServedModel("m", Served.echo(null), 1, false);
        try (Served served = new Served(model, Served.options(null, 1, Duration.ofMillis(300)))) {
            try (Socket socket = served.open(start)) {
                assertThat(new String(socket.getInputStream().readNBytes(12), ISO_8859_1))
                        .isEqualTo("HTTP/1.1 408");
            }
            served.open(start).close();
            served.awaitMetric("onward_requests_total{model='m',status='400'} 1.0");
            served.awaitHeld(0);
        }
    }

    @Test
    void aStopFinishesWhatWasAccepted() {
        try (Served served = squares(8)) {
            var replies = queueUp(served, SEVEN, SEVEN);
            CompletableFuture<Void> stop = CompletableFuture.runAsync(served.server::close, Thread::startVirtualThread);
            Served.await(() -> served.get("/v2/health/ready").status() == 503);
            Reply refused = served.infer(SEVEN);
            gate.complete(null);
            stop.join();
            assertThat(refused.status()).isEqualTo(503);
            assertThat(data(replies)).hasSize(3).containsOnly("[1],[49]");
        }
    }
}
