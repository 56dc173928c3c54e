package dev.onward.cli;

import java.util.Arrays;
import java.util.List;

/** An argument such as {@code images=1x3x640x640}. The name is empty where it is left out. */
record NamedShape(String name, List<Long> sizes) {
    static NamedShape parse(String text) {
        int equals = text.lastIndexOf('=');
        String sizes = text.substring(equals + 1);
        if (!sizes.matches("[0-9]{1,10}(x[0-9]{1,10}){0,63}")) {
            throw new IllegalArgumentException("expected a shape such as NAME=1x3x640x640, but found '" + text + "'");
        }
        return new NamedShape(
                text.substring(0, Math.max(0, equals)),
                Arrays.stream(sizes.split("x", -1)).map(Long::valueOf).toList());
    }
}
