package dev.onward.cuda.emit;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** The CUDA C that is written by hand. */
public final class Templates {
    /** What every source starts with. */
    public static final String PRELUDE = read("prelude.cu");

    public static final String PORTABLE_PRODUCT = read("tensor_cores.cu") + read("portable_product.cu");
    public static final String ATTENTION = read("tensor_cores.cu") + read("hopper.cu") + read("attention.cu");
    public static final String DEPTHWISE = read("tensor_cores.cu") + read("depthwise.cu");
    public static final String HOPPER_PRODUCT =
            read("tensor_cores.cu") + read("hopper.cu") + read("hopper_layer.cu") + read("hopper_product.cu");

    private Templates() {}

    private static String read(String name) {
        try (InputStream in = Objects.requireNonNull(Templates.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
