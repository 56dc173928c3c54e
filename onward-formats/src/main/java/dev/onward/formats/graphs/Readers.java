package dev.onward.formats.graphs;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Finds the steps that take a value as an input, without a search through all of them. */
public final class Readers<S extends Step> {
    private final List<S> steps;
    private final Map<String, NavigableSet<Integer>> positions = new HashMap<>();

    public Readers(List<S> steps) {
        this.steps = steps;
        for (int at = 0; at < steps.size(); at++) {
            for (String name : steps.get(at).inputs()) {
                positions.computeIfAbsent(name, _ -> new TreeSet<>()).add(at);
            }
        }
    }

    private NavigableSet<Integer> positions(String name) {
        return positions.getOrDefault(name, Collections.emptyNavigableSet());
    }

    public Stream<S> of(String name) {
        return positions(name).stream().map(steps::get);
    }

    /** The position of the first reader after a position, or -1. */
    public int next(String name, int after) {
        Integer next = positions(name).higher(after);
        return next == null ? -1 : next;
    }

    public S step(int position) {
        return steps.get(position);
    }
}
