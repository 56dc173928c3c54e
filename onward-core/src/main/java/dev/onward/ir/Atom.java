package dev.onward.ir;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A factor of a {@link Dim} that is not itself a sum or a product. */
public sealed interface Atom permits Symbol, Atom.Binary, Atom.Computed {
    Range range();

    /** A host size that this atom is known to lie below, if it is a position. */
    @Nullable
    Dim extent();

    enum Kind {
        FLOOR_DIV,
        MOD,
        MIN,
        MAX,
        /** The size to which two sizes broadcast. */
        BROADCAST
    }

    record Binary(Kind kind, Dim left, Dim right) implements Atom {
        @Override
        public Range range() {
            Range a = left.range();
            Range b = right.range();
            return switch (kind) {
                case FLOOR_DIV -> a.floorDiv(b);
                case MOD -> new Range(0, Math.max(b.max() - 1, 0));
                case MIN -> new Range(Math.min(a.min(), b.min()), Math.min(a.max(), b.max()));
                case MAX -> new Range(Math.max(a.min(), b.min()), Math.max(a.max(), b.max()));
                case BROADCAST -> new Range(Math.max(0, Math.min(a.min(), b.min())), Math.max(a.max(), b.max()));
            };
        }

        @Override
        public @Nullable Dim extent() {
            return kind == Kind.MOD && right.isHost() && !left.isHost() ? right : null;
        }

        @Override
        public String toString() {
            return switch (kind) {
                case FLOOR_DIV -> "floor((" + left + ")/(" + right + "))";
                case MOD -> "mod(" + left + ", " + right + ")";
                case MIN -> "min(" + left + ", " + right + ")";
                case MAX -> "max(" + left + ", " + right + ")";
                case BROADCAST -> "broadcast(" + left + ", " + right + ")";
            };
        }
    }

    /** An integer that the algebra cannot see into, such as an index read from a tensor. */
    record Computed(Expr value, @Nullable Dim extent) implements Atom {
        @Override
        public Range range() {
            return extent == null ? Range.ALL : Range.below(extent);
        }

        @Override
        public String toString() {
            return "?";
        }
    }

    /** An order that does not depend on addresses, so that a model generates the same source in every process. */
    static int compare(Atom a, Atom b) {
        if (a instanceof Symbol x && b instanceof Symbol y) {
            return Long.compare(x.serial(), y.serial());
        }
        if (a instanceof Binary x && b instanceof Binary y) {
            int order = x.kind.compareTo(y.kind);
            order = order != 0 ? order : Dim.compare(x.left, y.left);
            return order != 0 ? order : Dim.compare(x.right, y.right);
        }
        if (a instanceof Computed x && b instanceof Computed y) {
            int order = Long.compare(x.value.serial(), y.value.serial());
            if (order != 0 || x.extent == null || y.extent == null) {
                return order != 0 ? order : Boolean.compare(x.extent == null, y.extent == null);
            }
            return Dim.compare(x.extent, y.extent);
        }
        return a instanceof Symbol || b instanceof Computed ? -1 : 1;
    }

    /** Orders sorted products by degree, then factor by factor. */
    static int compare(List<Atom> a, List<Atom> b) {
        int order = Integer.compare(a.size(), b.size());
        for (int i = 0; order == 0 && i < a.size(); i++) {
            order = compare(a.get(i), b.get(i));
        }
        return order;
    }
}
