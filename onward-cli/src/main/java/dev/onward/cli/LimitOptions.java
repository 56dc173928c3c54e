package dev.onward.cli;

import dev.onward.Limits;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@link Limits} of a command. */
final class LimitOptions {
    private static final Pattern AMOUNT = Pattern.compile("(\\d{1,18})([kmgt]?)");

    @Option(
            names = "--limit",
            paramLabel = "NAME=N",
            description = "Sets the limit tensor, memory or unpacked (in bytes), nesting, nodes or pixels."
                    + " K, M, G and T stand for powers of 1024, as in memory=2G.")
    Map<String, String> amounts = new LinkedHashMap<>();

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "Fails a call of the model that takes longer.")
    @Nullable
    Double seconds;

    /** @throws IllegalArgumentException for an unknown name or a value out of range */
    Limits limits() {
        Limits limits = Limits.DEFAULT;
        for (Map.Entry<String, String> entry : amounts.entrySet()) {
            limits = with(limits, entry.getKey(), amount(entry.getValue()));
        }
        return seconds == null ? limits : limits.withTimeout(Duration.ofNanos((long) (seconds * 1e9)));
    }

    private static Limits with(Limits limits, String name, long amount) {
        return switch (name) {
            case "tensor" -> limits.withTensorBytes(amount);
            case "memory" -> limits.withMemoryBytes(amount);
            case "unpacked" -> limits.withUnpackedBytes(amount);
            case "nesting" -> limits.withNesting(Math.clamp(amount, 0, Integer.MAX_VALUE));
            case "nodes" -> limits.withNodes(Math.clamp(amount, 0, Integer.MAX_VALUE));
            case "pixels" -> limits.withImagePixels(amount);
            default ->
                throw new IllegalArgumentException(
                        "expected the limit tensor, memory, unpacked, nesting, nodes or pixels, but found '" + name
                                + "'");
        };
    }

    private static long amount(String text) {
        Matcher parts = AMOUNT.matcher(text.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new IllegalArgumentException("expected a limit such as 1000 or 2G, but found '" + text + "'");
        }
        int shift = parts.group(2).isEmpty() ? 0 : 10 * (1 + "kmgt".indexOf(parts.group(2)));
        return Math.min(Long.parseLong(parts.group(1)), Long.MAX_VALUE >> shift) << shift;
    }
}
