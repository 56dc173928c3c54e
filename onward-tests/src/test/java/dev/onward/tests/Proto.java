package dev.onward.tests;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Writes a protobuf message field by field. */
public final class Proto {
    private interface Writer {
        void write(CodedOutputStream out) throws IOException;
    }

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    /** Adds a field once for each value: an integer, a float, a string, bytes, a message, or a list of those. */
    public Proto add(int field, Object... values) {
        for (Object value : values) {
            switch (value) {
                case Float number -> write(out -> out.writeFloat(field, number));
                case Double number -> write(out -> out.writeDouble(field, number));
                case Number number -> write(out -> out.writeInt64(field, number.longValue()));
                case String text -> write(out -> out.writeString(field, text));
                case byte[] raw -> write(out -> out.writeByteArray(field, raw));
                case Proto message -> write(out -> out.writeByteArray(field, message.toBytes()));
                default -> add(field, ((List<?>) value).toArray());
            }
        }
        return this;
    }

    /** Ends with the start of a field whose contents the caller appends. */
    public Proto begin(int field, long length) {
        write(out -> {
            out.writeTag(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
            out.writeUInt64NoTag(length);
        });
        return this;
    }

    private void write(Writer writer) {
        try {
            CodedOutputStream out = CodedOutputStream.newInstance(bytes);
            writer.write(out);
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public byte[] toBytes() {
        return bytes.toByteArray();
    }

    public Path writeTo(Path file) {
        try {
            return Files.write(file, toBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
