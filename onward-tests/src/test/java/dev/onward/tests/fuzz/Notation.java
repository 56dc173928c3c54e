package dev.onward.tests.fuzz;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/**
 * Spells a file so that random edits reach far into its parser. Brackets stand for protobuf's lengths, which thus stay
 * right when bytes are inserted, and a count stands for a run of weights, in which edits would be wasted. Any bytes
 * are a valid spelling, and any file can be spelt.
 */
final class Notation {
    /** Never part of a spelling, so that it can part one from the next. */
    static final byte SEPARATOR = (byte) 0xf5;

    private static final byte OPEN = (byte) 0xf6;
    private static final byte CLOSE = (byte) 0xf7;
    private static final byte FLOATS = (byte) 0xf8;

    /** The next byte stands for itself with its top bit set. */
    private static final byte ESCAPE = (byte) 0xf9;

    private static final int SHORTEST_RUN = 10;
    private static final int LONGEST_RUN = 127 * 128;

    private Notation() {}

    static byte[] expand(byte[] spelling) {
        Deque<ByteArrayOutputStream> open = new ArrayDeque<>();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (ByteBuffer in = ByteBuffer.wrap(spelling); in.hasRemaining(); ) {
            byte next = in.get();
            if (next == OPEN) {
                open.push(out);
                out = new ByteArrayOutputStream();
            } else if (next == CLOSE && !open.isEmpty()) {
                out = close(out, open.pop());
            } else if (next == FLOATS && in.remaining() >= 2) {
                out.writeBytes(floats((in.get() & 127) * 128 + (in.get() & 127)));
            } else {
                out.write(next == ESCAPE && in.hasRemaining() ? in.get() | 0x80 : next);
            }
        }
        while (!open.isEmpty()) {
            out = close(out, open.pop());
        }
        return out.toByteArray();
    }

    private static ByteArrayOutputStream close(ByteArrayOutputStream inner, ByteArrayOutputStream outer) {
        int length = inner.size();
        for (; length > 127; length >>= 7) {
            outer.write(length | 0x80);
        }
        outer.write(length);
        outer.writeBytes(inner.toByteArray());
        return outer;
    }

    private static byte[] floats(int count) {
        ByteBuffer values = ByteBuffer.allocate(count * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        for (int i = 0; i < count; i++) {
            values.putFloat((1 + i * 37 % 61) / 64f);
        }
        return values.array();
    }

    /** Expands to the same bytes, but for the values of weights. */
    static byte[] spell(byte[] file, boolean protobuf) {
        if (protobuf) {
            try {
                return spellMessage(file);
            } catch (IOException _) {
                // Text and packed numbers are not messages.
            }
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (int at = 0; at < file.length; ) {
            int run = floatsAt(file, at);
            if (run >= SHORTEST_RUN) {
                out.writeBytes(new byte[] {FLOATS, (byte) (run / 128), (byte) (run % 128)});
                at += run * Float.BYTES;
            } else if (file[at] >= SEPARATOR && file[at] <= ESCAPE) {
                out.writeBytes(new byte[] {ESCAPE, (byte) (file[at++] & 127)});
            } else {
                out.write(file[at++]);
            }
        }
        return out.toByteArray();
    }

    /** Counts the floats of ordinary size, which their last bytes give away. */
    private static int floatsAt(byte[] file, int start) {
        int run = 0;
        for (int last = start + 3; last < file.length && run < LONGEST_RUN; last += Float.BYTES, run++) {
            int exponent = file[last] & 127;
            if (exponent < 0x3a || exponent > 0x41) {
                break;
            }
        }
        return run;
    }

    private static byte[] spellMessage(byte[] message) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        CodedInputStream in = CodedInputStream.newInstance(message);
        while (!in.isAtEnd()) {
            int start = in.getTotalBytesRead();
            int tag = in.readTag();
            int header = in.getTotalBytesRead();
            if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
                in.skipField(tag);
                out.writeBytes(spell(Arrays.copyOfRange(message, start, in.getTotalBytesRead()), false));
                continue;
            }
            byte[] content = in.readByteArray();
            if (in.getTotalBytesRead() - header != CodedOutputStream.computeByteArraySizeNoTag(content)) {
                throw new IOException("a length is padded");
            }
            out.writeBytes(spell(Arrays.copyOfRange(message, start, header), false));
            out.write(OPEN);
            out.writeBytes(spell(content, floatsAt(content, 0) < SHORTEST_RUN));
            out.write(CLOSE);
        }
        return out.toByteArray();
    }
}
