package dev.onward.vision.decode.webp;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.Properties;

/** The long tables of VP8, which {@code vp8.properties} describes. */
final class Vp8Tables {
    private static final Properties ALL = load();

    static final int[] MODES = table("modes");
    static final int[] UPDATES = table("updates");
    static final int[] TOKENS = table("tokens");
    static final int[] DC = table("dc");
    static final int[] AC = table("ac");

    private Vp8Tables() {}

    private static Properties load() {
        try (InputStream in = Objects.requireNonNull(Vp8Tables.class.getResourceAsStream("vp8.properties"))) {
            Properties tables = new Properties();
            tables.load(in);
            return tables;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static int[] table(String name) {
        return Arrays.stream(ALL.getProperty(name).split(" "))
                .mapToInt(Integer::parseInt)
                .toArray();
    }
}
