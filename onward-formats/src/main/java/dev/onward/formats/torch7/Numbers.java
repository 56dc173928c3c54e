package dev.onward.formats.torch7;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.formats.files.Cursor;
import dev.onward.ir.Elements;
import dev.onward.ir.Scalar;
import java.lang.foreign.MemorySegment;

/** The numbers and bytes of a file in one of its encodings. */
record Numbers(Cursor in, Encoding encoding) {
    enum Encoding {
        BINARY,
        /** From a machine whose C long has four bytes. */
        NARROW_BINARY,
        TEXT
    }

    /** No number is printed with more characters. */
    private static final int LONGEST_WORD = 400;

    int int32() {
        return encoding == Encoding.TEXT ? (int) whole(word()) : in.int32();
    }

    long size() {
        return switch (encoding) {
            case BINARY -> in.int64();
            case NARROW_BINARY -> in.int32();
            case TEXT -> whole(word());
        };
    }

    double real() {
        return encoding == Encoding.TEXT ? real(word()) : Double.longBitsToDouble(in.int64());
    }

    String string() {
        return in.string(int32());
    }

    /** Bytes are written as they are in every encoding. */
    Tensor vector(ElementType type, long count) {
        if (encoding != Encoding.TEXT || type.bytes() == 1) {
            ElementType stored =
                    type == ElementType.INT64 && encoding == Encoding.NARROW_BINARY ? ElementType.INT32 : type;
            return Tensor.wrap(stored, in.take(count, stored.bytes()), count).convert(type);
        }
        in.require(count, 2);
        MemorySegment data = Elements.allocate(type, count);
        for (long i = 0; i < count; i++) {
            Elements.write(type, data, i, type.isFloat() ? Scalar.of(type).encode(real(word())) : whole(word()));
        }
        return Tensor.wrap(type, data, count);
    }

    /** Also consumes the one space or line end after it. */
    private String word() {
        StringBuilder word = new StringBuilder();
        while (word.length() < LONGEST_WORD) {
            char next = (char) (in.int8() & 0xFF);
            if (!Character.isWhitespace(next)) {
                word.append(next);
            } else if (!word.isEmpty()) {
                break;
            }
        }
        return word.toString();
    }

    private static long whole(String word) {
        try {
            return Long.parseLong(word);
        } catch (NumberFormatException _) {
            throw Cursor.damaged("an integer", "other text");
        }
    }

    private static double real(String word) {
        try {
            return Double.parseDouble(word.endsWith("nan") ? "NaN" : word.replace("inf", "Infinity"));
        } catch (NumberFormatException _) {
            throw Cursor.damaged("a number", "other text");
        }
    }
}
