package dev.onward.tests;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes TorchScript archives by hand, for what PyTorch no longer writes or never would. */
public final class Scripts {
    /** Makes a {@code __torch__.M} and opens the list of its attributes. Each character is one byte. */
    private static final String OPENING = "\u0080\2c__torch__\nM\n)\u0081}(";

    private final Map<String, byte[]> entries = new LinkedHashMap<>();

    /** A module with these methods, whose lines are indented by the caller as if they stood alone. */
    public Scripts(String methods) {
        with("code/__torch__.py", "class M(Module):\n" + methods.indent(2));
        with("constants.pkl", "\u0080\2).");
        with("version", "10\n");
        attributes("");
    }

    public Scripts with(String name, String bytes) {
        return with(name, bytes.getBytes(StandardCharsets.ISO_8859_1));
    }

    public Scripts with(String name, byte[] bytes) {
        entries.put(name, bytes);
        return this;
    }

    public Scripts without(String name) {
        entries.remove(name);
        return this;
    }

    /** The module's attributes, as pickled names and values in turn. */
    public Scripts attributes(String pickled) {
        return with("data.pkl", OPENING + pickled + "ub.");
    }

    public static String text(String text) {
        return "U" + (char) text.length() + text;
    }

    /** A float tensor on the storage {@code data/0}, with numbers below 256. */
    public static String tensor(String device, int offset, List<Integer> sizes, List<Integer> strides) {
        Function<List<Integer>, String> tuple =
                numbers -> numbers.stream().map(n -> "K" + (char) (int) n).collect(Collectors.joining("", "(", "t"));
        return "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") + "ctorch\nFloatStorage\n" + text("0")
                + text(device) + "K\0tQK" + (char) offset + tuple.apply(sizes) + tuple.apply(strides) + "\u0089}tR";
    }

    public Path write(Path folder) throws IOException {
        Path file = Files.createTempFile(folder, "model", ".pt");
        try (ZipOutputStream zip = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
            for (var entry : entries.entrySet()) {
                zip.putNextEntry(new ZipEntry("model/" + entry.getKey()));
                zip.write(entry.getValue());
            }
        }
        return file;
    }
}
