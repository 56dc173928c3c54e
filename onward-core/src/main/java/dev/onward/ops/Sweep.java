package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ops.Bits.WORD;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.RoutineBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Goes through lists of items, best first, and keeps each that no kept one strikes out. A step settles 64 items, as the
 * bits of a word: against all that are kept so far in parallel, and then among themselves. A list has only one team of
 * threads, so a wide device first works out a table of which of the leading items strike which.
 *
 * @param counts how many items each list has, up to {@code capacity}
 * @param most how many to keep at most
 */
record Sweep(List<Dim> lists, Dim capacity, Function<List<Dim>, Expr> counts, Dim most, Rule rule) {
    /** The size of all lists' tables together, which is 16 MB. */
    private static final double TABLE_BITS = 1 << 27;
    /** How many items the table covers for each that may be kept. Most sweeps are over by then. */
    private static final int TABLE_SPAN = 4;
    /** On a wide device, the kept items are shared out among so many groups of so many lanes. */
    private static final int GROUP = 16;

    @FunctionalInterface
    interface Rule {
        Expr strikes(List<Dim> list, Dim better, Dim worse);
    }

    /** int32 [lists..., most]: the places of the kept items, and then -1. */
    Val run(GraphBuilder g) {
        Val table = table(g);
        return g.routine(lists, (r, list) -> new Walk(r, list, table, g.isWide() ? GROUP : 1).run())
                .getFirst();
    }

    /** [lists..., words, items]: the later ones in each word that an item strikes. */
    private Val table(GraphBuilder g) {
        Expr side =
                Expr.of(F64, TABLE_BITS).div(Dim.product(lists).max(1).to(F64)).sqrt();
        Dim needed = capacity.min(most.times(TABLE_SPAN)).ceilDiv(WORD);
        Dim words = g.isWide() ? needed.min(Dim.of(side.div(WORD)).max(0)) : Dim.ZERO;
        return g.map(INT64, Indices.join(lists, List.of(words, words.times(WORD))), index -> {
            List<Dim> list = index.subList(0, lists.size());
            Dim word = index.get(lists.size());
            Dim own = index.getLast();
            Dim earlier = own.plus(1).minus(word.times(WORD)).max(0);
            return Expr.when(
                    earlier.lt(size(list, word)), () -> struck(list, own, word, Bits.below(earlier)), () -> Bits.NONE);
        });
    }

    private Dim size(List<Dim> list, Dim word) {
        return Bits.within(counts.apply(list), word.times(WORD), WORD);
    }

    /** Those of a word that an item strikes, of all but some that do not matter. */
    private Expr struck(List<Dim> list, Dim item, Dim word, Expr ignored) {
        return Bits.where(
                size(list, word),
                bit -> Expr.when(
                        Bits.has(ignored, bit),
                        () -> Expr.FALSE,
                        () -> rule.strikes(list, item, word.times(WORD).plus(bit))));
    }

    /** The program for one list. */
    private final class Walk {
        private final RoutineBuilder r;
        private final List<Dim> list;
        private final Val table;
        private final int group;
        private final RoutineBuilder.Output places;
        /** What each lane has found, and then each group. */
        private final RoutineBuilder.Output shares;

        private final RoutineBuilder.Variable kept;

        Walk(RoutineBuilder r, List<Dim> list, Val table, int group) {
            this.r = r;
            this.list = list;
            this.table = table;
            this.group = group;
            this.places = r.output(INT32, Tuples.appended(lists, most));
            this.shares = r.output(INT64, Indices.join(lists, Dim.list(group + 1, group)));
            this.kept = r.variable(Expr.of(I32, 0));
        }

        void run() {
            var next = r.variable(Expr.of(I32, 0));
            if (!table.dim(-2).is(0)) {
                walk(next, table.dim(-2), this::settleByTable);
            }
            walk(next, capacity.ceilDiv(WORD), this::settle);
            Expr filled = kept.get();
            r.inParallel(
                    Dim.clamped(most.to(I32).sub(filled), most.plus(1)),
                    i -> places.set(slot(filled.add(i.to(I32))), Expr.of(I32, -1)));
        }

        /** Goes on through the words below an end, given which of a word's items are struck out. */
        private void walk(RoutineBuilder.Variable next, Dim end, Function<Dim, Expr> dead) {
            Expr words = counts.apply(list).add(WORD - 1).div(WORD).min(end.to(I32));
            r.whileTrue(() -> next.get().lt(words).and(kept.get().lt(most.to(I32))), () -> {
                Dim word = Dim.clamped(next.get(), end);
                var alive = r.variable(dead.apply(word).not().and(Bits.below(size(list, word))));
                keep(word, alive.get());
                next.set(next.get().add(1));
            });
        }

        private Expr settleByTable(Dim word) {
            Function<Dim, Expr> strikes = item -> table.at(Indices.join(list, List.of(word, item)));
            Expr struck = byKept((place, _) -> strikes.apply(Dim.clamped(place, table.dim(-1))));
            // Without a branch, the loads need not wait for each other.
            return Fold.serial(List.of(Dim.of(WORD)), List.of(struck), (bit, dead) -> {
                        Expr own = strikes.apply(word.times(WORD).plus(bit.getFirst()));
                        Expr before = dead.getFirst();
                        return List.of(Bits.has(before, bit.getFirst()).select(before, before.or(own)));
                    })
                    .getFirst();
        }

        private Expr settle(Dim word) {
            Expr struck = byKept((place, dead) -> struck(list, Dim.clamped(place, capacity), word, dead));
            return Fold.serial(List.of(size(list, word)), List.of(struck), (bit, dead) -> {
                        Dim own = bit.getFirst();
                        Expr before = dead.getFirst();
                        Expr settled = before.or(Bits.below(own.plus(1)));
                        return List.of(Expr.when(
                                Bits.has(before, own),
                                () -> before,
                                () -> before.or(struck(list, word.times(WORD).plus(own), word, settled))));
                    })
                    .getFirst();
        }

        /** The union of what the kept items strike, each given its place and some that are struck already. */
        private Expr byKept(BiFunction<Expr, Expr, Expr> strikes) {
            int lanes = group * group;
            Expr count = kept.get();
            r.inParallel(Dim.of(lanes), lane -> {
                var dead = r.variable(Bits.NONE);
                Expr turns = count.sub(lane.to(I32)).add(lanes - 1).div(lanes);
                r.forEach(Dim.clamped(turns, most.plus(1)), turn -> {
                    Expr place = places.get(slot(turn.times(lanes).plus(lane).to(I32)));
                    Expr before = dead.get();
                    dead.set(before.or(strikes.apply(place, before)));
                });
                shares.set(share(lane.floorDiv(group), lane.mod(group)), dead.get());
            });
            Dim last = Dim.of(group);
            r.inParallel(last, each -> shares.set(share(last, each), union(each)));
            return union(last);
        }

        private Expr union(Dim row) {
            return IntStream.range(0, group)
                    .mapToObj(lane -> shares.get(share(row, Dim.of(lane))))
                    .reduce(Expr::or)
                    .orElseThrow();
        }

        private void keep(Dim word, Expr alive) {
            Expr before = kept.get();
            r.inParallel(Dim.of(WORD), bit -> {
                Expr own = before.add(Bits.count(alive.and(Bits.below(bit))));
                r.when(
                        Bits.has(alive, bit).and(own.lt(most.to(I32))),
                        () -> places.set(slot(own), word.times(WORD).plus(bit).to(I32)));
            });
            kept.set(before.add(Bits.count(alive)).min(most.to(I32)));
        }

        private List<Dim> slot(Expr number) {
            return Tuples.appended(list, Dim.clamped(number, most));
        }

        private List<Dim> share(Dim row, Dim lane) {
            return Indices.join(list, List.of(row, lane));
        }
    }
}
