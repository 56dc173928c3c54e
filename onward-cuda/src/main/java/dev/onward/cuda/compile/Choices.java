package dev.onward.cuda.compile;

import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The tiles that tuning has found best for layers on one kind of GPU. They are read from the cache once, so a model
 * keeps its kernels whatever is tuned later.
 */
public final class Choices {
    /** A system property with a seed, which makes every choice arbitrary, so that tests meet all kinds of tile. */
    public static final String ARBITRARY = "onward.cuda.arbitrary";

    private static final int CANDIDATES = 16;
    private static final int MOST_LAYERS = 8192;

    private final KernelCache cache;
    private final String key;
    private final boolean tuning;
    private final Map<String, String> saved;
    private final @Nullable Integer seed = Integer.getInteger(ARBITRARY);

    /** With {@code tuning}, earlier choices are set aside and candidates are offered. */
    public Choices(KernelCache cache, String gpu, boolean tuning) {
        this.cache = cache;
        this.key = "tiles for " + gpu;
        this.tuning = tuning;
        this.saved = tuning ? Map.of() : read();
    }

    /**
     * The options that may run: the saved one, or else the first; and while tuning, the first few. An option is known
     * by its {@code toString}.
     */
    public <T> List<T> shortlist(Supplier<String> layer, List<T> ranked) {
        return shortlist(layer, ranked, CANDIDATES);
    }

    /** The same, with another limit on the candidates. */
    public <T> List<T> shortlist(Supplier<String> layer, List<T> ranked, int candidates) {
        if (tuning) {
            return ranked.subList(0, Math.min(ranked.size(), candidates));
        }
        if (seed != null) {
            return List.of(ranked.get(new SplittableRandom(layer.get().hashCode() + seed).nextInt(ranked.size())));
        }
        String choice = saved.isEmpty() ? null : saved.get(layer.get());
        return List.of(ranked.stream()
                .filter(option -> choice == null || choice.equals(option.toString()))
                .findFirst()
                .orElse(ranked.getFirst()));
    }

    /** Adds the winning options of some layers to the cache, dropping the oldest beyond a limit. */
    public void save(Map<String, String> winners) {
        SequencedMap<String, String> all = read();
        winners.forEach(all::putLast);
        String text = all.entrySet().stream()
                .skip(Math.max(0, all.size() - MOST_LAYERS))
                .map(entry -> entry.getKey() + '\t' + entry.getValue())
                .collect(Collectors.joining("\n"));
        cache.put(key, text.getBytes(StandardCharsets.UTF_8));
    }

    private SequencedMap<String, String> read() {
        SequencedMap<String, String> choices = new LinkedHashMap<>();
        byte[] text = cache.find(key);
        if (text != null) {
            new String(text, StandardCharsets.UTF_8)
                    .lines()
                    .map(line -> line.split("\t", 2))
                    .forEach(fields -> choices.put(fields[0], fields[1]));
        }
        return choices;
    }
}
