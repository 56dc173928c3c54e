package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.cli.Main;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.stream.Stream;

/** Runs the command line in this process. */
final class Commands {
    private Commands() {}

    /** Returns both streams. A string may hold several arguments, separated by spaces. */
    static String run(int status, Object... parts) {
        String[] arguments = Arrays.stream(parts)
                .flatMap(part -> part instanceof String text ? Stream.of(text.split(" ")) : Stream.of(part.toString()))
                .toArray(String[]::new);
        StringWriter text = new StringWriter();
        assertThat(Main.execute(new PrintWriter(text), new PrintWriter(text), arguments))
                .as(text::toString)
                .isEqualTo(status);
        return text.toString();
    }
}
