package dev.onward.server;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.zip.GZIPInputStream;
import java.util.zip.InflaterInputStream;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.ByteBufferPool;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.RetainableByteBuffer;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.thread.Invocable;
import org.jspecify.annotations.Nullable;

/**
 * A request's body in pooled memory, since fresh arrays for images would keep the collector busier than a GPU. Where the
 * headers tell which bytes are tensors, those go where the device can read them.
 */
final class Body implements AutoCloseable {
    private static final int FIRST_BYTES = 1 << 16;
    private static final long MOST_DISCARDED_BYTES = 1L << 30;

    private final ByteBufferPool pool;
    private final InputBuffers inputs;
    private final Admission.Place place;
    private final int limit;
    private RetainableByteBuffer buffer = RetainableByteBuffer.EMPTY;
    private byte[] bytes = {};
    private int length;
    private @Nullable MemorySegment input;
    private long inputBytes;

    Body(ByteBufferPool pool, InputBuffers inputs, Admission.Place place, int limit) {
        this.pool = pool;
        this.inputs = inputs;
        this.place = place;
        this.limit = limit;
    }

    /** An array that starts with the decompressed body, as far as its JSON at least. It is valid until this is closed. */
    byte[] array() {
        return bytes;
    }

    /** What follows the JSON, on the same terms. */
    MemorySegment after(int jsonBytes) {
        return input != null
                ? input.asSlice(0, inputBytes)
                : MemorySegment.ofArray(bytes).asSlice(jsonBytes, length - jsonBytes);
    }

    int length() {
        return length;
    }

    /** @param jsonBytes as the request states it, or -1 */
    void read(Request request, long jsonBytes, Deadline deadline) {
        requireWithinLimit(request.getLength());
        String encoding = Objects.requireNonNullElse(request.getHeaders().get(HttpHeader.CONTENT_ENCODING), "identity");
        if (encoding.equals("identity") && jsonBytes >= 0) {
            inputBytes = request.getLength() - jsonBytes;
            input = inputs.take(inputBytes);
        }
        if (input == null) {
            readWhole(request, encoding, deadline);
            return;
        }
        place.reserve(inputBytes);
        grow((int) jsonBytes);
        try (Arriving arriving = new Arriving(request, deadline)) {
            arriving.fill(MemorySegment.ofArray(bytes).asSlice(0, jsonBytes));
            arriving.fill(input.asSlice(0, inputBytes));
            // Jetty keeps a connection only once the end of the body has been read.
            var _ = arriving.hasMore();
        }
        length = (int) request.getLength();
    }

    private void readWhole(Request request, String encoding, Deadline deadline) {
        grow(request.getLength() < 0 ? FIRST_BYTES : (int) request.getLength());
        try (InputStream arriving = new Arriving(request, deadline);
                InputStream in = decoded(arriving, encoding)) {
            while (true) {
                length += in.readNBytes(bytes, length, bytes.length - length);
                requireWithinLimit(length);
                int next = length < bytes.length ? -1 : in.read();
                if (next < 0) {
                    return;
                }
                requireWithinLimit(length + 1L);
                grow(Math.clamp(2L * length, length + 1, limit));
                bytes[length++] = (byte) next;
            }
        } catch (IOException e) {
            throw Refusal.bad("cannot read the body as " + encoding + ": " + e.getMessage());
        }
    }

    private static InputStream decoded(InputStream in, String encoding) throws IOException {
        return switch (encoding.toLowerCase(Locale.ROOT)) {
            case "identity" -> in;
            case "gzip" -> new GZIPInputStream(in, FIRST_BYTES);
            case "deflate" -> new InflaterInputStream(in);
            default ->
                throw new Refusal(
                        HttpStatus.UNSUPPORTED_MEDIA_TYPE_415,
                        "expected the encoding gzip, deflate or none, but found '" + encoding + "'");
        };
    }

    private void requireWithinLimit(long size) {
        if (size > limit) {
            throw new Refusal(
                    HttpStatus.PAYLOAD_TOO_LARGE_413, "the body is past the server's limit of " + limit + " bytes");
        }
    }

    private void grow(int size) {
        int capacity = Math.max(size, 1);
        place.reserve(Math.max(0, capacity - bytes.length));
        RetainableByteBuffer larger = pool.acquire(capacity, false);
        byte[] array = larger.getByteBuffer().array();
        place.hold(array.length - Math.max(capacity, bytes.length));
        System.arraycopy(bytes, 0, array, 0, length);
        buffer.release();
        buffer = larger;
        bytes = array;
    }

    private static Refusal tooSlow() {
        return new Refusal(HttpStatus.REQUEST_TIMEOUT_408, "the body did not arrive within the time-out");
    }

    /** Drops what is left of a body, without holding a thread. Most clients read an answer only once they have sent. */
    static void discard(Request request, Runnable then) {
        boolean awaitsPermission =
                request.getHeaders().contains(HttpHeader.EXPECT) && Request.getContentBytesRead(request) <= 0;
        while (!awaitsPermission && Request.getContentBytesRead(request) < MOST_DISCARDED_BYTES) {
            Content.Chunk chunk = request.read();
            if (chunk == null) {
                request.demand(() -> discard(request, then));
                return;
            }
            chunk.release();
            if (chunk.isLast() || Content.Chunk.isFailure(chunk)) {
                break;
            }
        }
        then.run();
    }

    @Override
    public void close() {
        buffer.release();
        if (input != null) {
            inputs.giveBack(input);
        }
    }

    /** The bytes as they arrive. Closing it leaves the rest for {@link #discard}. */
    private static final class Arriving extends InputStream {
        private final Request request;
        private final Deadline deadline;
        private Content.Chunk chunk = Content.Chunk.EMPTY;

        Arriving(Request request, Deadline deadline) {
            this.request = request;
            this.deadline = deadline;
        }

        @Override
        public int read() {
            return hasMore() ? Byte.toUnsignedInt(chunk.getByteBuffer().get()) : -1;
        }

        @Override
        public int read(byte[] into, int start, int most) {
            return most == 0 ? 0 : hasMore() ? chunk.get(into, start, most) : -1;
        }

        void fill(MemorySegment target) {
            for (long done = 0; done < target.byteSize(); ) {
                if (!hasMore()) {
                    throw Refusal.bad("the body is cut short");
                }
                int count = (int) Math.min(chunk.remaining(), target.byteSize() - done);
                MemorySegment.copy(MemorySegment.ofBuffer(chunk.getByteBuffer()), 0, target, done, count);
                done += chunk.skip(count);
            }
        }

        private boolean hasMore() {
            while (!chunk.hasRemaining() && !chunk.isLast()) {
                close();
                if (deadline.nanosLeft() <= 0) {
                    throw tooSlow();
                }
                Content.Chunk next = request.read();
                if (next == null) {
                    await();
                } else if (Content.Chunk.isFailure(next)) {
                    throw next.getFailure() instanceof TimeoutException
                            ? tooSlow()
                            : Refusal.bad("the body is cut short");
                } else {
                    chunk = next;
                }
            }
            return chunk.hasRemaining();
        }

        private void await() {
            CountDownLatch arrived = new CountDownLatch(1);
            request.demand(Invocable.from(Invocable.InvocationType.NON_BLOCKING, arrived::countDown));
            try {
                if (!arrived.await(deadline.nanosLeft(), TimeUnit.NANOSECONDS)) {
                    throw tooSlow();
                }
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                throw tooSlow();
            }
        }

        @Override
        public void close() {
            chunk.release();
            chunk = Content.Chunk.EMPTY;
        }
    }
}
