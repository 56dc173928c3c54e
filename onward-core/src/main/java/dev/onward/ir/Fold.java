package dev.onward.ir;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A loop nest inside an expression, with a tuple of accumulators. Where {@code merged} is not empty it joins the
 * accumulators with the {@code others} of another part of the range, and a device may run the parts in parallel.
 */
public record Fold(
        Axes axes,
        List<Symbol> accumulators,
        List<Expr> initial,
        List<Expr> next,
        List<Symbol> others,
        List<Expr> merged) {

    /** Runs in row-major order, each step taking the index and the accumulators. Extents may depend on data. */
    public static List<Expr> serial(
            List<Dim> extents, List<Expr> initial, BiFunction<List<Dim>, List<Expr>, List<Expr>> step) {
        Axes axes = Axes.over(extents);
        List<Symbol> own = symbols(initial);
        List<Expr> next = step.apply(axes.index(), variables(own, initial));
        return new Fold(axes, own, initial, next, List.of(), List.of()).results();
    }

    /** Reduces tuples in any order: {@code combine} is associative and commutative, with {@code identity}. */
    public static List<Expr> reduce(
            List<Dim> extents,
            List<Expr> identity,
            Function<List<Dim>, List<Expr>> element,
            BinaryOperator<List<Expr>> combine) {
        Axes axes = Axes.over(extents);
        List<Symbol> own = symbols(identity);
        List<Symbol> others = symbols(identity);
        List<Expr> current = variables(own, identity);
        List<Expr> next = combine.apply(current, element.apply(axes.index()));
        return new Fold(axes, own, identity, next, others, combine.apply(current, variables(others, identity)))
                .results();
    }

    /** Reduces single values, on the terms of the tuple form. */
    public static Expr reduce(
            List<Dim> extents, Expr identity, Function<List<Dim>, Expr> element, BinaryOperator<Expr> combine) {
        return reduce(
                        extents,
                        List.of(identity),
                        index -> List.of(element.apply(index)),
                        (a, b) -> List.of(combine.apply(a.getFirst(), b.getFirst())))
                .getFirst();
    }

    public static Expr sum(Scalar type, List<Dim> extents, Function<List<Dim>, Expr> element) {
        return reduce(extents, Expr.of(type, 0), element, Expr::add);
    }

    private static List<Symbol> symbols(List<Expr> values) {
        return values.stream().map(_ -> Symbol.variable()).toList();
    }

    private static List<Expr> variables(List<Symbol> symbols, List<Expr> like) {
        return IntStream.range(0, like.size())
                .mapToObj(i -> Expr.variable(like.get(i).type(), symbols.get(i)))
                .toList();
    }

    public List<Expr> results() {
        if (axes.extents().stream().anyMatch(extent -> extent.is(0))) {
            return initial;
        }
        if (axes.extents().stream().allMatch(extent -> extent.is(1))) {
            return new Rewriter()
                    .bindVariables(accumulators, initial)
                    .bind(axes, axes.zeros())
                    .applyAll(next);
        }
        List<Expr> results = new ArrayList<>();
        for (int i = 0; i < initial.size(); i++) {
            initial.get(i).requireType(next.get(i).type());
            results.add(Expr.intern(initial.get(i).type(), new Term.Result(this, i)));
        }
        return results;
    }

    /** One loop that does the work of several over the same axes. Its accumulators are theirs, in order. */
    public static Fold jam(List<Fold> folds) {
        Fold all = new Fold(
                folds.getFirst().axes,
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>());
        boolean parallel = folds.stream().allMatch(Fold::isParallel);
        for (Fold fold : folds) {
            List<Symbol> own = symbols(fold.initial);
            Rewriter renamed = new Rewriter().bindVariables(fold.accumulators, variables(own, fold.initial));
            all.accumulators.addAll(own);
            all.initial.addAll(fold.initial);
            if (parallel) {
                List<Symbol> others = symbols(fold.initial);
                all.others.addAll(others);
                all.merged.addAll(renamed.bindVariables(fold.others, variables(others, fold.initial))
                        .applyAll(fold.merged));
            }
            all.next.addAll(renamed.applyAll(fold.next));
        }
        return all;
    }

    public boolean isParallel() {
        return !merged.isEmpty();
    }

    Uses uses() {
        Uses uses = Uses.NOTHING.with(Uses.FOLD);
        for (Dim extent : axes.extents()) {
            uses = uses.and(extent.uses());
        }
        for (List<Expr> part : List.of(initial, next, merged)) {
            for (Expr expr : part) {
                uses = uses.and(expr.uses());
            }
        }
        return uses.without(axes.symbols()).without(accumulators).without(others);
    }
}
