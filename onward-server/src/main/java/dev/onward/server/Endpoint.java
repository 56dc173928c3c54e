package dev.onward.server;

import dev.onward.Cancellation;
import dev.onward.Tensor;
import dev.onward.TimedOutException;
import dev.onward.Value;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.ByteBufferPool;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.RetainableByteBuffer;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/** Answers one model's inference requests. */
final class Endpoint implements AutoCloseable {
    /** The size of the buffer through which an answer is written. */
    private static final int SOCKET_BYTES = 1 << 16;

    private static final String JSON_LENGTH = "Inference-Header-Content-Length";

    private final ServedModel served;
    private final ServerOptions options;
    private final Admission admission;
    private final Metrics metrics;
    private final ByteBufferPool bodies;
    private final InputBuffers inputBuffers;
    private final Scheduler scheduler;

    Endpoint(ServedModel served, ServerOptions options, Admission admission, Metrics metrics, ByteBufferPool bodies) {
        this.served = served;
        this.options = options;
        this.admission = admission;
        this.metrics = metrics;
        this.bodies = bodies;
        this.inputBuffers = new InputBuffers(served.model().device(), options.memoryBytes());
        this.scheduler = new Scheduler(served, this::call, options.workers(), metrics);
    }

    ServedModel served() {
        return served;
    }

    private Map<String, Tensor> call(Map<String, Value> inputs, Deadline deadline) {
        try {
            return Cancellation.after(Duration.ofNanos(deadline.nanosLeft()))
                    .during(() -> served.model().run(inputs))
                    .flattened();
        } catch (TimedOutException _) {
            throw deadline.missed();
        }
    }

    /** Blocks until the answer is sent. */
    void infer(Request request, Response response) throws IOException {
        Deadline deadline = new Deadline(request.getHeadersNanoTime(), options.timeout());
        try (Admission.Place place = admission.enter(served.name())) {
            Answer answer = answer(request, place, deadline);
            place.hold(answer.bytes());
            metrics.answered(served.name(), deadline.arrival());
            send(answer, request, response);
        } catch (RuntimeException | OutOfMemoryError e) {
            Refusal refusal = Refusal.of(e);
            metrics.counted(served.name(), refusal.status());
            throw refusal;
        }
    }

    private Answer answer(Request request, Admission.Place place, Deadline deadline) throws IOException {
        String stated = request.getHeaders().get(JSON_LENGTH);
        long jsonBytes = stated != null && stated.matches("[0-9]{1,10}") ? Long.parseLong(stated) : -1;
        try (Body body = new Body(bodies, inputBuffers, place, options.bodyBytes())) {
            body.read(request, jsonBytes, deadline);
            if (stated != null && (jsonBytes < 0 || jsonBytes > body.length())) {
                throw Refusal.expected("0 to " + body.length() + " for " + JSON_LENGTH, "'" + stated + "'");
            }
            int json = stated == null ? body.length() : (int) jsonBytes;
            Query query = jsonBytes == 0
                    ? Inputs.raw(served.model().inputs(), body.after(0))
                    : QueryReader.read(body.array(), json, body.after(json), place::reserve);
            Map<String, Value> inputs = Inputs.bind(served.model().inputs(), query.inputs());
            return Answer.of(served, query, scheduler.run(inputs, deadline.atMost(query.timeout())));
        }
    }

    /** Copies through one small direct buffer. Given an array, the JDK would keep one of its size in each thread. */
    private static void send(Answer answer, Request request, Response response) throws IOException {
        boolean binary = !answer.binary().isEmpty();
        response.getHeaders()
                .put(HttpHeader.CONTENT_TYPE, binary ? "application/octet-stream" : Routes.JSON)
                .put(HttpHeader.CONTENT_LENGTH, answer.bytes());
        if (binary) {
            response.getHeaders().put(JSON_LENGTH, answer.json().byteSize());
        }
        List<MemorySegment> parts = new ArrayList<>(answer.binary());
        parts.addFirst(answer.json());
        RetainableByteBuffer pooled =
                request.getComponents().getByteBufferPool().acquire(SOCKET_BYTES, true);
        try {
            ByteBuffer buffer = pooled.getByteBuffer().clear();
            for (MemorySegment part : parts) {
                for (long sent = 0; sent < part.byteSize(); ) {
                    if (!buffer.hasRemaining()) {
                        Content.Sink.write(response, false, buffer.flip());
                        buffer.clear();
                    }
                    int count = (int) Math.min(buffer.remaining(), part.byteSize() - sent);
                    MemorySegment.ofBuffer(buffer).copyFrom(part.asSlice(sent, count));
                    buffer.position(buffer.position() + count);
                    sent += count;
                }
            }
            Content.Sink.write(response, true, buffer.flip());
        } finally {
            pooled.release();
        }
    }

    @Override
    public void close() {
        scheduler.close();
        inputBuffers.close();
    }
}
