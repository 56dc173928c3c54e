package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Einstein summation, as NumPy writes it. Operands are contracted from left to right, each pair as a matrix product. */
public final class Einsum {
    private static final String ELLIPSIS = "...";

    /** A tensor and the label of each axis: a letter, or for an axis under an ellipsis its place from the end. */
    private record Labelled(Val tensor, List<Integer> labels) {}

    private final GraphBuilder g;
    private final String equation;
    private final Map<Integer, Dim> sizes = new TreeMap<>();

    private Einsum(GraphBuilder g, String equation) {
        this.g = g;
        this.equation = equation;
    }

    public static Val of(GraphBuilder g, String equation, List<Val> operands) {
        return new Einsum(g, equation.replace(" ", "")).contract(operands);
    }

    private Val contract(List<Val> operands) {
        String[] sides = equation.split("->", -1);
        String[] terms = sides[0].split(",", -1);
        if (sides.length > 2 || terms.length != operands.size()) {
            throw invalid("one term for each of " + operands.size() + " inputs");
        }
        List<Labelled> inputs = new ArrayList<>();
        for (int i = 0; i < terms.length; i++) {
            Val x = operands.get(i);
            List<Integer> labels = labels(terms[i], x.rank() - (terms[i].length() - ELLIPSIS.length()));
            if (labels.size() != x.rank()) {
                throw invalid("a label for each axis of " + x);
            }
            for (int axis = 0; axis < x.rank(); axis++) {
                sizes.merge(
                        labels.get(axis),
                        x.dim(axis),
                        (a, b) -> Broadcast.shape(g, List.of(a), List.of(b)).getFirst());
            }
            inputs.add(new Labelled(x, labels));
        }
        List<Integer> output = output(sides, inputs);
        Labelled total = inputs.getFirst();
        for (int i = 1; i < inputs.size(); i++) {
            List<Integer> needed = new ArrayList<>(output);
            Indices.from(inputs, i + 1).forEach(later -> needed.addAll(later.labels));
            total = multiply(total, inputs.get(i), needed);
        }
        return arrange(total, output);
    }

    private List<Integer> output(String[] sides, List<Labelled> inputs) {
        List<Integer> all =
                inputs.stream().flatMap(input -> input.labels.stream()).toList();
        List<Integer> output = sides.length == 2
                ? labels(sides[1], (int)
                        sizes.keySet().stream().filter(label -> label < 0).count())
                : sizes.keySet().stream()
                        .filter(label -> label < 0 || Collections.frequency(all, label) == 1)
                        .toList();
        if (!all.containsAll(output) || Set.copyOf(output).size() != output.size()) {
            throw invalid("output labels that are distinct and occur in the inputs");
        }
        return output;
    }

    private List<Integer> labels(String term, int hidden) {
        if (!term.matches("[a-zA-Z]*+(\\.\\.\\.)?[a-zA-Z]*+")) {
            throw invalid("terms of letters and at most one ellipsis");
        }
        return term.replace(ELLIPSIS, ".")
                .chars()
                .flatMap(c -> c == '.' ? IntStream.range(-hidden, 0) : IntStream.of(c))
                .boxed()
                .toList();
    }

    private OnwardException invalid(String expected) {
        return new OnwardException("expected " + expected + ", but found the equation \"" + equation + "\"");
    }

    private Labelled multiply(Labelled a, Labelled b, List<Integer> needed) {
        List<Integer> batch = own(a, label -> b.labels.contains(label) && needed.contains(label));
        List<Integer> summed = own(a, label -> b.labels.contains(label) && !needed.contains(label));
        List<Integer> rows = own(a, label -> !b.labels.contains(label) && needed.contains(label));
        List<Integer> columns = own(b, label -> !a.labels.contains(label) && needed.contains(label));
        Val left = matrices(a, batch, rows, summed);
        Val right = matrices(b, batch, summed, columns);
        Val product = summed.isEmpty()
                ? Elementwise.binary(g, left, right, Expr::mul)
                : MatMuls.product(g, left, right, null);
        List<Integer> labels = Indices.join(batch, Indices.join(rows, columns));
        return new Labelled(Shapes.reshape(g, product, shape(labels)), labels);
    }

    private static List<Integer> own(Labelled x, Predicate<Integer> wanted) {
        return x.labels.stream().distinct().filter(wanted).toList();
    }

    private Val matrices(Labelled x, List<Integer> batch, List<Integer> rows, List<Integer> columns) {
        List<Dim> shape = Indices.join(shape(batch), List.of(Dim.product(shape(rows)), Dim.product(shape(columns))));
        return Shapes.reshape(g, arrange(x, Indices.join(batch, Indices.join(rows, columns))), shape);
    }

    private List<Dim> shape(List<Integer> labels) {
        return labels.stream()
                .map(label -> Objects.requireNonNull(sizes.get(label)))
                .toList();
    }

    /** Orders the axes by label, takes the diagonal of repeated ones and sums over the others. */
    private Val arrange(Labelled x, List<Integer> labels) {
        List<Integer> summed = own(x, label -> !labels.contains(label));
        List<Integer> all = Indices.join(labels, summed);
        Function<List<Dim>, Expr> element = index -> Broadcast.at(
                x.tensor,
                x.labels.stream().map(label -> index.get(all.indexOf(label))).toList(),
                shape(x.labels));
        return g.map(
                x.tensor.element(),
                shape(labels),
                index -> summed.isEmpty()
                        ? element.apply(index)
                        : Fold.sum(x.tensor.scalar(), shape(summed), rest -> element.apply(Indices.join(index, rest))));
    }
}
