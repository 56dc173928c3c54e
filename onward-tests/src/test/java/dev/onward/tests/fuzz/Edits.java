package dev.onward.tests.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Changes the values of a sample and leaves its syntax whole, which edits of single bytes seldom do. A script of any
 * bytes chooses the sample and the changes.
 */
final class Edits {
    /** Two bytes choose the sample, and each five that follow make one change. */
    static final int SAMPLE_BYTES = 2;

    static final int CHANGE_BYTES = 5;

    private static final int MOST_CHANGES = 8;

    private static final long[] INTEGERS = {
        0,
        0,
        1,
        1,
        -1,
        -1,
        2,
        -2,
        3,
        -3,
        4,
        5,
        7,
        16,
        -100,
        127,
        255,
        1000,
        65_536,
        1 << 30,
        Integer.MAX_VALUE,
        Integer.MIN_VALUE,
        1L << 32,
        1L << 62,
        Long.MAX_VALUE,
        Long.MIN_VALUE
    };
    private static final double[] REALS = {0.5, -0.5, 1e-30, 1e30, Double.NaN, Double.POSITIVE_INFINITY};

    /** What can be replaced, as it is {@linkplain Notation spelt}. */
    private enum Kind {
        DIGITS("(?<![\\w.])-?\\d+(\\.\\d+)?"),
        VARINT("(?<=[\\x08\\x10\\x18\\x28\\x30\\x40\\x50])([\\x00-\\x7f]|[\\x80-\\xff]\\xff{8}\\x01)"),
        INT32("[\\x00-\\x7f]\\x00{3}"),
        INT64("[\\x00-\\x7f]\\x00{7}|[\\x80-\\xff]\\xff{7}"),
        FLOAT("(?s)(?<=\\x15|\\x3d|\\x00)...[\\x3c-\\x42\\xbc-\\xc2]"),
        DOUBLE("(?s)\\x00{6}.[\\x3f\\x40\\xbf]|(?<=\\x01\\x00{3})\\x00{8}"),
        PICKLED("K[\\x00-\\x40]"),
        WORD("[A-Za-z_]\\w+"),
        OPERATOR("(?<=torch\\.|aten\\.|nn\\.|\"op\": \"|\"\\xf6)\\w+"),
        ARGUMENT("(?<=[(\\[, ])(-?\\w+|\\[[-\\w, ]*])(?=[,)\\]])"),
        ITEM(", ?[-\\w.\"]+|\\n[^\\n\\xf5]+"),
        FIELD("(?s).\\xf6[^\\xf5-\\xf7]*+(\\xf6[^\\xf5-\\xf7]*+\\xf7[^\\xf5-\\xf7]*+){0,4}\\xf7|\\x08[\\x00-\\x7f]"),
        BYTE("(?s).");

        private final Pattern pattern;

        Kind(String regex) {
            pattern = Pattern.compile(regex);
        }

        List<MatchResult> in(String text) {
            return pattern.matcher(text).results().toList();
        }
    }

    private final List<String> samples;

    Edits(List<byte[]> samples) {
        this.samples = samples.stream().map(Edits::text).toList();
    }

    private static String text(byte[] bytes) {
        return new String(bytes, ISO_8859_1);
    }

    byte[] apply(ByteBuffer script) {
        String text = samples.get(script.remaining() < SAMPLE_BYTES ? 0 : script.getChar() % samples.size());
        for (int i = 0; i < MOST_CHANGES && script.remaining() >= CHANGE_BYTES; i++) {
            text = change(text, Byte.toUnsignedInt(script.get()), script.getChar(), script.getChar());
        }
        return text.getBytes(ISO_8859_1);
    }

    private String change(String text, int first, int place, int choice) {
        for (int tried = 0; tried < Kind.values().length; tried++) {
            Kind kind = Kind.values()[(first + tried) % Kind.values().length];
            List<MatchResult> found = kind.in(text);
            if (!found.isEmpty()) {
                MatchResult old = found.get(place % found.size());
                String fresh = replacement(kind, old.group(), text, choice);
                // Pickles and Torch7 put the length of a text ahead of it.
                String length = int32(old.group().length());
                boolean counted = text.startsWith(length, old.start() - length.length());
                return text.substring(0, old.start() - (counted ? length.length() : 0))
                        + (counted ? int32(fresh.length()) : "")
                        + fresh
                        + text.substring(old.end());
            }
        }
        return text;
    }

    private String replacement(Kind kind, String old, String text, int choice) {
        long integer = INTEGERS[choice % INTEGERS.length];
        boolean whole = choice % 5 != 0;
        double real = whole ? (double) integer : REALS[choice % REALS.length];
        return switch (kind) {
            case DIGITS -> whole ? Long.toString(integer) : Double.toString(real);
            case VARINT -> varint(integer);
            case INT32 -> int32((int) integer);
            case INT64 -> spelt(buffer(Long.BYTES).putLong(integer));
            case FLOAT -> spelt(buffer(Float.BYTES).putFloat((float) real));
            case DOUBLE -> spelt(buffer(Double.BYTES).putDouble(real));
            case PICKLED -> "J" + int32((int) integer);
            case WORD, OPERATOR, ARGUMENT -> another(kind, old, text, choice);
            case ITEM, FIELD ->
                choice % 3 == 0 ? "" : (choice % 3 == 1 ? old : "") + another(kind, old, text, choice / 3);
            case BYTE -> Character.toString(choice % 256);
        };
    }

    /** Something of the same kind, from this sample or from any. */
    private String another(Kind kind, String old, String text, int choice) {
        List<MatchResult> found = kind.in(choice % 2 == 0 ? text : samples.get(choice / 2 % samples.size()));
        return found.isEmpty() ? old : found.get(choice / 7 % found.size()).group();
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static String spelt(ByteBuffer bytes) {
        byte[] written = new byte[bytes.capacity()];
        bytes.get(0, written);
        return text(Notation.spell(written, false));
    }

    private static String int32(int value) {
        return spelt(buffer(Integer.BYTES).putInt(value));
    }

    private static String varint(long value) {
        byte[] bytes = new byte[CodedOutputStream.computeUInt64SizeNoTag(value)];
        try {
            CodedOutputStream.newInstance(bytes).writeUInt64NoTag(value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return spelt(ByteBuffer.wrap(bytes));
    }
}
