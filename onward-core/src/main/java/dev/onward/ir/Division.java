package dev.onward.ir;

import dev.onward.ir.Atom.Kind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Floor division and remainder of {@link Dim}s, which vanish wherever ranges allow. */
final class Division {
    private static final int MOST_STEPS = 64;

    /** A dividend written as {@code whole * divisor + rest}. */
    private record Split(Dim whole, Dim rest) {
        boolean isExact(Dim divisor) {
            return rest.is(0) || (Dim.ZERO.isAtMost(rest) && rest.isBelow(divisor));
        }
    }

    private Division() {}

    static Dim quotient(Dim dividend, Dim divisor) {
        if (divisor.range().max() <= 0) {
            return Dim.ZERO;
        }
        Split split = split(dividend, divisor);
        if (split.isExact(divisor)) {
            return split.whole;
        }
        long factor = commonFactor(split.rest, divisor);
        if (factor > 1) {
            return split.whole.plus(split(split.rest, Dim.of(factor)).whole.floorDiv(divisor.value() / factor));
        }
        long offset = split.rest.offset();
        if (split.rest.minus(offset).asAtom() instanceof Atom.Binary inner && inner.kind() == Kind.FLOOR_DIV) {
            Dim shifted = inner.left().plus(inner.right().times(offset));
            return split.whole.plus(shifted.floorDiv(inner.right().times(divisor)));
        }
        return split.whole.plus(Dim.of(new Atom.Binary(Kind.FLOOR_DIV, split.rest, divisor)));
    }

    static Dim remainder(Dim dividend, Dim divisor) {
        if (divisor.range().max() <= 0) {
            return Dim.ZERO;
        }
        Split split = split(dividend, divisor);
        if (split.isExact(divisor)) {
            return split.rest;
        }
        long factor = commonFactor(split.rest, divisor);
        if (factor > 1) {
            Split inner = split(split.rest, Dim.of(factor));
            return inner.whole.mod(divisor.value() / factor).times(factor).plus(inner.rest);
        }
        return Dim.of(new Atom.Binary(Kind.MOD, split.rest, divisor));
    }

    /** A factor of a constant divisor by which the dividend divides with a known remainder, or 1. */
    private static long commonFactor(Dim dividend, Dim divisor) {
        long best = 1;
        if (divisor.isConstant()) {
            for (Dim.Product product : dividend.products()) {
                Dim factor = Dim.of(Ordering.gcd(product.coefficient(), divisor.value()));
                if (factor.value() > best && split(dividend, factor).isExact(factor)) {
                    best = factor.value();
                }
            }
        }
        return best;
    }

    private static Split split(Dim dividend, Dim divisor) {
        Dim.Product lead = divisor.isConstant()
                ? new Dim.Product(divisor.value(), List.of())
                : divisor.products().getLast();
        Dim whole = Dim.of(divisor.isConstant() ? Math.floorDiv(dividend.offset(), divisor.value()) : 0);
        Dim rest = dividend.minus(whole.times(divisor));
        for (int step = 0; step < MOST_STEPS; step++) {
            Dim part = divideOneTerm(rest, lead);
            if (part == null) {
                break;
            }
            whole = whole.plus(part);
            rest = rest.minus(part.times(divisor));
        }
        boolean helps = divisor.isConstant() || rest.range().min() >= 0;
        return helps ? new Split(whole, rest) : new Split(Dim.ZERO, dividend);
    }

    private static @Nullable Dim divideOneTerm(Dim dividend, Dim.Product lead) {
        for (Dim.Product product : dividend.products().reversed()) {
            List<Atom> factors = new ArrayList<>(product.factors());
            if (product.coefficient() % lead.coefficient() == 0
                    && lead.factors().stream().allMatch(factors::remove)) {
                long coefficient = product.coefficient() / lead.coefficient();
                return factors.isEmpty() ? Dim.of(coefficient) : new Dim.Product(coefficient, factors).dim();
            }
        }
        return null;
    }
}
