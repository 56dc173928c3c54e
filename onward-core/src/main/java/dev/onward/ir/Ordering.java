package dev.onward.ir;

import dev.onward.ir.Atom.Kind;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/** Proofs about the order of two {@link Dim}s. A false answer means only that no proof was found. */
final class Ordering {
    private Ordering() {}

    /** Whether {@code a + gap <= b} always holds, for a gap of 0 or 1. */
    static boolean atMost(Dim a, Dim b, int gap) {
        if (a.isConstant() && b.isConstant()) {
            return gap == 0 ? a.value() <= b.value() : a.value() < b.value();
        }
        if (a.range().max() + gap <= b.range().min()) {
            return true;
        }
        if (a.range().min() + gap > b.range().max()) {
            return false;
        }
        try {
            Dim excess = a.minus(b).plus(gap);
            if (excess.range().max() <= 0) {
                return true;
            }
            Dim most = excess.isHost() ? null : upperBound(excess);
            if (most != null && most.range().max() <= 0) {
                return true;
            }
        } catch (ArithmeticException _) {
            return false;
        }
        return (a.asAtom() instanceof Atom.Binary low
                        && low.kind() == Kind.MIN
                        && (atMost(low.left(), b, gap) || atMost(low.right(), b, gap)))
                || (b.asAtom() instanceof Atom.Binary high
                        && high.kind() == Kind.MAX
                        && (atMost(a, high.left(), gap) || atMost(a, high.right(), gap)));
    }

    /** Whether the two always differ. */
    static boolean differ(Dim a, Dim b) {
        if (atMost(a, b, 1) || atMost(b, a, 1)) {
            return true;
        }
        try {
            Dim difference = a.minus(b);
            long step = 0;
            for (Dim.Product product : difference.products()) {
                step = gcd(step, product.coefficient());
            }
            return step != 0 && difference.offset() % step != 0;
        } catch (ArithmeticException _) {
            return false;
        }
    }

    static long gcd(long a, long b) {
        return BigInteger.valueOf(a).gcd(BigInteger.valueOf(b)).longValueExact();
    }

    /** A bound in host sizes alone, found by moving every position to an end of its axis. */
    private static @Nullable Dim upperBound(Dim dim) {
        Dim bound = Dim.of(dim.offset());
        for (Dim.Product product : dim.products()) {
            if (product.dim().isHost()) {
                bound = bound.plus(product.dim());
                continue;
            }
            Dim term = Dim.of(Math.max(product.coefficient(), 0));
            for (Atom atom : product.factors()) {
                Dim last = atom.range().min() < 0 ? null : upperBound(atom);
                if (last == null) {
                    return null;
                }
                term = term.times(last);
            }
            bound = bound.plus(term);
        }
        return bound;
    }

    private static @Nullable Dim upperBound(Atom atom) {
        Dim extent = atom.extent();
        if (Uses.of(atom).isHost()) {
            return Dim.of(atom);
        }
        if (extent != null && extent.isHost()) {
            return extent.minus(1);
        }
        if (atom instanceof Atom.Binary(Kind kind, Dim left, Dim right) && kind == Kind.FLOOR_DIV && right.isHost()) {
            Dim last = upperBound(left);
            return last == null ? null : last.plus(1).ceilDiv(right).minus(1);
        }
        return atom.range().fitsInt() ? Dim.of((long) atom.range().max()) : null;
    }
}
