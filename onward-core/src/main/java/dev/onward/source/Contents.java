package dev.onward.source;

import dev.onward.ElementType;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What a model's file holds, counted without building anything. */
public final class Contents {
    private final SortedMap<String, Long> operators = new TreeMap<>();
    private final SortedMap<ElementType, Long> parameters = new TreeMap<>();
    private final Set<String> unsupported = new TreeSet<>();
    private @Nullable String format;

    public void addOperator(String name, long count) {
        operators.merge(name, count, Contents::saturatedSum);
    }

    public void addParameters(ElementType type, long count) {
        parameters.merge(type, count, Contents::saturatedSum);
    }

    /** Functions that call functions can multiply a count past any bound. */
    public static long saturatedSum(long a, long b) {
        return a + Math.min(b, Long.MAX_VALUE - a);
    }

    public void addUnsupported(String operator) {
        unsupported.add(operator);
    }

    /** Names the format, where one reader takes several. */
    public void setFormat(String name) {
        format = name;
    }

    public Optional<String> format() {
        return Optional.ofNullable(format);
    }

    public SortedMap<String, Long> operators() {
        return Collections.unmodifiableSortedMap(operators);
    }

    public SortedMap<ElementType, Long> parameters() {
        return Collections.unmodifiableSortedMap(parameters);
    }

    public List<String> unsupported() {
        return List.copyOf(unsupported);
    }
}
