package dev.onward.formats.npy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onward.OnwardException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What precedes an array's elements: a magic string, a version and a Python dictionary. */
record Header(Dtype dtype, boolean fortranOrder, List<Long> shape) {
    static final String MAGIC = "\u0093NUMPY";

    private static final int LONGEST = 65_535;
    private static final int ALIGNMENT = 64;

    static Header read(InputStream in) throws IOException {
        String start = new String(in.readNBytes(MAGIC.length()), ISO_8859_1);
        if (!start.equals(MAGIC)) {
            throw new OnwardException(
                    "expected a NumPy array, but found " + (start.isEmpty() ? "an empty file" : "other content"));
        }
        int version = take(in, 2).get();
        if (version < 1 || version > 3) {
            throw new OnwardException("expected version 1, 2 or 3 of the npy format, but found " + version);
        }
        long length = version == 1
                ? take(in, 2).getChar()
                : Integer.toUnsignedLong(take(in, 4).getInt());
        if (length > LONGEST) {
            throw new OnwardException("expected a header of at most " + LONGEST + " bytes, but found " + length);
        }
        return parse(new String(take(in, (int) length).array(), ISO_8859_1));
    }

    private static ByteBuffer take(InputStream in, int count) throws IOException {
        byte[] bytes = in.readNBytes(count);
        if (bytes.length < count) {
            throw new OnwardException("expected a whole header, but the file is cut off");
        }
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static Header parse(String text) {
        String description = field(text, "descr", "(\\[|['\"][^'\"]{1,40}['\"])");
        if (description.equals("[")) {
            throw Dtype.unsupported("records");
        }
        List<Long> shape = Arrays.stream(field(text, "shape", "\\(([^)]*)\\)").split(",", -1))
                .map(String::strip)
                .filter(size -> !size.isEmpty())
                .map(Header::size)
                .toList();
        return new Header(
                Dtype.parse(description.substring(1, description.length() - 1)),
                field(text, "fortran_order", "(True|False)").equals("True"),
                shape);
    }

    private static long size(String text) {
        // Python 2 wrote an L after a long integer.
        if (!text.matches("[0-9]{1,18}L?")) {
            throw new OnwardException("expected sizes as the header's shape, but found other text");
        }
        return Long.parseLong(text.replace("L", ""));
    }

    private static String field(String text, String key, String value) {
        Matcher matcher =
                Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*" + value).matcher(text);
        if (!matcher.find()) {
            throw new OnwardException("expected a valid '" + key + "' in the header, but found none");
        }
        return matcher.group(1);
    }

    void write(OutputStream out) throws IOException {
        String text = "{'descr': '" + dtype + "', 'fortran_order': " + (fortranOrder ? "True" : "False") + ", 'shape': "
                + shape.stream()
                        .map(String::valueOf)
                        .collect(Collectors.joining(", ", "(", shape.size() == 1 ? ",)" : ")"))
                + ", }";
        int prefix = MAGIC.length() + 4;
        text += " ".repeat(Math.floorMod(-(prefix + text.length() + 1), ALIGNMENT)) + "\n";
        out.write(MAGIC.getBytes(ISO_8859_1));
        out.write(new byte[] {1, 0, (byte) text.length(), (byte) (text.length() >> 8)});
        out.write(text.getBytes(ISO_8859_1));
    }
}
