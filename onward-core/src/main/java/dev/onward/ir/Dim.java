package dev.onward.ir;

import dev.onward.ir.Atom.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An integer expression: a size, or a position along an axis. It is a polynomial in normal form, so equal expressions
 * are usually {@code equals}. Sizes and positions share this one algebra, which is what lets a fused chain of
 * reshapes lose its divisions. Overflow throws {@link ArithmeticException}.
 */
public final class Dim {
    public static final Dim ZERO = new Dim(List.of(), 0);
    public static final Dim ONE = new Dim(List.of(), 1);

    /** Squaring a size again and again would double its formula each time. */
    private static final int MOST_FACTORS = 1 << 16;

    /** A coefficient times sorted factors. */
    public record Product(long coefficient, List<Atom> factors) {
        public Dim dim() {
            return new Dim(List.of(this), 0);
        }
    }

    private final List<Product> products;
    private final long offset;
    private final Range range;
    private final Uses uses;
    private final int hash;

    private Dim(List<Product> products, long offset) {
        this.products = products;
        this.offset = offset;
        Range sum = Range.of(offset);
        int mixed = Long.hashCode(offset);
        for (Product product : products) {
            Range term = Range.of(product.coefficient);
            for (Atom atom : product.factors) {
                term = term.times(atom.range());
            }
            sum = sum.plus(term);
            mixed = 31 * (31 * mixed + product.factors.hashCode()) + Long.hashCode(product.coefficient);
        }
        this.range = sum;
        this.uses = Uses.of(products);
        this.hash = mixed;
    }

    public static Dim of(long value) {
        return value == 0 ? ZERO : value == 1 ? ONE : new Dim(List.of(), value);
    }

    public static Dim of(Atom atom) {
        Range range = atom.range();
        return range.min() == range.max() ? of((long) range.min()) : new Product(1, List.of(atom)).dim();
    }

    /** An integer that the host can compute. For one read from a tensor, use {@link #clamped}. */
    public static Dim of(Expr value) {
        if (!value.isHost()) {
            throw new IllegalArgumentException("a size must be known to the host");
        }
        return computed(value.to(Scalar.I64), null);
    }

    /**
     * The position nearest to an integer on an axis of length {@code extent}, which must not be empty. This is the only
     * way from data to a position, so no data can steer a kernel outside a tensor.
     */
    public static Dim clamped(Expr value, Dim extent) {
        Expr position = value.type() == Scalar.I32 ? value : value.to(Scalar.I64);
        return computed(position.min(extent.minus(1).to(position.type())).max(0), extent);
    }

    static Dim computed(Expr value, @Nullable Dim extent) {
        Dim plain = value.asDim();
        return plain != null ? plain : of(new Atom.Computed(value, extent));
    }

    public static List<Dim> list(long... values) {
        return Arrays.stream(values).mapToObj(Dim::of).toList();
    }

    public static Dim product(List<Dim> factors) {
        Dim product = ONE;
        for (Dim factor : factors) {
            product = product.times(factor);
        }
        return product;
    }

    public List<Product> products() {
        return products;
    }

    /** The constant term. */
    public long offset() {
        return offset;
    }

    public Range range() {
        return range;
    }

    Uses uses() {
        return uses;
    }

    public Set<Symbol> symbols() {
        return uses.symbols();
    }

    /** Whether the host can evaluate this before a kernel starts. */
    public boolean isHost() {
        return uses.isHost();
    }

    public boolean isConstant() {
        return products.isEmpty();
    }

    /** Whether this is certainly {@code value}. */
    public boolean is(long value) {
        return isConstant() && offset == value;
    }

    /** The value of a constant. {@link GraphBuilder#fixed(Dim)} also takes sizes that are not. */
    public long value() {
        if (!isConstant()) {
            throw new IllegalStateException(this + " is not a constant");
        }
        return offset;
    }

    /** The atom that this consists of, if it is just one. */
    public @Nullable Atom asAtom() {
        if (offset != 0 || products.size() != 1) {
            return null;
        }
        Product only = products.getFirst();
        return only.coefficient == 1 && only.factors.size() == 1 ? only.factors.getFirst() : null;
    }

    public Dim plus(long value) {
        return value == 0 ? this : new Dim(products, Math.addExact(offset, value));
    }

    public Dim plus(Dim other) {
        if (isConstant() || other.isConstant()) {
            return isConstant() ? other.plus(offset) : plus(other.offset);
        }
        List<Product> all = new ArrayList<>(products);
        all.addAll(other.products);
        return collect(all, Math.addExact(offset, other.offset));
    }

    public Dim minus(long value) {
        return plus(Math.negateExact(value));
    }

    public Dim minus(Dim other) {
        return plus(other.times(-1));
    }

    public Dim times(long factor) {
        if (factor == 0 || factor == 1) {
            return factor == 0 ? ZERO : this;
        }
        List<Product> scaled = new ArrayList<>(products.size());
        for (Product product : products) {
            scaled.add(new Product(Math.multiplyExact(product.coefficient, factor), product.factors));
        }
        return new Dim(scaled, Math.multiplyExact(offset, factor));
    }

    public Dim times(Dim other) {
        if (isConstant() || other.isConstant()) {
            return isConstant() ? other.times(offset) : times(other.offset);
        }
        if ((long) factorCount() * other.factorCount() > MOST_FACTORS) {
            throw new ArithmeticException("a size is too long a formula");
        }
        List<Product> all = new ArrayList<>(times(other.offset).products);
        all.addAll(other.times(offset).products);
        for (Product a : products) {
            for (Product b : other.products) {
                List<Atom> factors = new ArrayList<>(a.factors);
                factors.addAll(b.factors);
                factors.sort(Atom::compare);
                all.add(new Product(Math.multiplyExact(a.coefficient, b.coefficient), factors));
            }
        }
        return collect(all, Math.multiplyExact(offset, other.offset));
    }

    private int factorCount() {
        int count = 0;
        for (Product product : products) {
            count += product.factors.size();
        }
        return count;
    }

    private static Dim collect(List<Product> products, long offset) {
        Map<List<Atom>, Long> sums = new TreeMap<>(Atom::compare);
        for (Product product : products) {
            sums.merge(product.factors, product.coefficient, Math::addExact);
        }
        List<Product> sorted = new ArrayList<>(sums.size());
        for (var sum : sums.entrySet()) {
            if (sum.getValue() != 0) {
                sorted.add(new Product(sum.getValue(), sum.getKey()));
            }
        }
        return new Dim(sorted, offset);
    }

    /** Rounds down. The divisor must not be negative, and where it is 0 the result is arbitrary. */
    public Dim floorDiv(Dim divisor) {
        return Division.quotient(this, divisor);
    }

    public Dim floorDiv(long divisor) {
        return floorDiv(of(divisor));
    }

    public Dim ceilDiv(Dim divisor) {
        return plus(divisor).minus(1).floorDiv(divisor);
    }

    public Dim ceilDiv(long divisor) {
        return ceilDiv(of(divisor));
    }

    /** What {@link #floorDiv(Dim)} leaves, which is never negative. */
    public Dim mod(Dim divisor) {
        return Division.remainder(this, divisor);
    }

    public Dim mod(long divisor) {
        return mod(of(divisor));
    }

    /** Whether this is certainly a multiple of {@code factor}. */
    public boolean isMultipleOf(long factor) {
        return offset % factor == 0 && products.stream().allMatch(product -> product.coefficient % factor == 0);
    }

    public Dim min(Dim other) {
        return isAtMost(other) ? this : other.isAtMost(this) ? other : symmetric(Kind.MIN, other);
    }

    public Dim min(long value) {
        return min(of(value));
    }

    public Dim max(Dim other) {
        return isAtMost(other) ? other : other.isAtMost(this) ? this : symmetric(Kind.MAX, other);
    }

    public Dim max(long value) {
        return max(of(value));
    }

    /** The size to which this and a compatible size broadcast. */
    public Dim broadcast(Dim other) {
        if (other.is(1) || equals(other) || eq(ONE).isFalse()) {
            return other.isConstant() && !other.is(1) ? other : this;
        }
        return is(1) || other.eq(ONE).isFalse() ? other : symmetric(Kind.BROADCAST, other);
    }

    private Dim symmetric(Kind kind, Dim other) {
        if (absorbs(kind, other) || other.absorbs(kind, this)) {
            return absorbs(kind, other) ? this : other;
        }
        return of(compare(this, other) < 0 ? new Atom.Binary(kind, this, other) : new Atom.Binary(kind, other, this));
    }

    private boolean absorbs(Kind kind, Dim other) {
        return equals(other)
                || (asAtom() instanceof Atom.Binary own
                        && own.kind() == kind
                        && (own.left().absorbs(kind, other) || own.right().absorbs(kind, other)));
    }

    /** Whether this is certainly no greater than {@code other}. */
    public boolean isAtMost(Dim other) {
        return Ordering.atMost(this, other, 0);
    }

    /** Whether this is certainly less than {@code other}. */
    public boolean isBelow(Dim other) {
        return Ordering.atMost(this, other, 1);
    }

    public Expr lt(Dim other) {
        return to(width(other)).lt(other.to(width(other)));
    }

    public Expr le(Dim other) {
        return to(width(other)).le(other.to(width(other)));
    }

    public Expr ge(Dim other) {
        return other.le(this);
    }

    public Expr eq(Dim other) {
        return to(width(other)).eq(other.to(width(other)));
    }

    /** The test that this is a position on an axis of length {@code extent}. */
    public Expr within(Dim extent) {
        return ge(ZERO).and(lt(extent));
    }

    private Scalar width(Dim other) {
        return isHost() && other.isHost() ? Scalar.I64 : Scalar.I32;
    }

    /** This as a scalar of any type. */
    public Expr to(Scalar type) {
        return Expr.integer(this).to(type);
    }

    /** The polynomial with each atom replaced. */
    public Dim replace(Function<Atom, Dim> replacement) {
        List<Product> all = new ArrayList<>();
        long constant = offset;
        for (Product product : products) {
            Dim term = of(product.coefficient);
            // Most atoms stay, and are still in order.
            List<Atom> kept = new ArrayList<>();
            for (Atom atom : product.factors) {
                Dim replaced = replacement.apply(atom);
                if (atom.equals(replaced.asAtom())) {
                    kept.add(atom);
                } else {
                    term = term.times(replaced);
                }
            }
            term = kept.isEmpty() ? term : term.times(new Product(1, kept).dim());
            all.addAll(term.products);
            constant = Math.addExact(constant, term.offset);
        }
        return collect(all, constant);
    }

    /** What multiplies {@code symbol}, or null unless this is linear in it with a factor known to the host. */
    public @Nullable Dim slope(Symbol symbol) {
        Dim slope = ZERO;
        for (Product product : products) {
            if (product.dim().symbols().contains(symbol)) {
                List<Atom> others = new ArrayList<>(product.factors);
                others.remove(symbol);
                Dim factor =
                        others.isEmpty() ? of(product.coefficient) : new Product(product.coefficient, others).dim();
                if (!factor.isHost()) {
                    return null;
                }
                slope = slope.plus(factor);
            }
        }
        return slope;
    }

    static int compare(Dim a, Dim b) {
        int order = Integer.compare(a.products.size(), b.products.size());
        for (int i = 0; order == 0 && i < a.products.size(); i++) {
            Product x = a.products.get(i);
            Product y = b.products.get(i);
            order = Atom.compare(x.factors, y.factors);
            order = order != 0 ? order : Long.compare(x.coefficient, y.coefficient);
        }
        return order != 0 ? order : Long.compare(a.offset, b.offset);
    }

    @Override
    public boolean equals(Object other) {
        return this == other || (other instanceof Dim that && hash == that.hash && compare(this, that) == 0);
    }

    @Override
    public int hashCode() {
        return hash;
    }

    @Override
    public String toString() {
        List<String> terms = new ArrayList<>();
        for (Product product : products) {
            String factors = product.factors.stream().map(Atom::toString).collect(Collectors.joining("*"));
            terms.add(product.coefficient == 1 ? factors : product.coefficient + "*" + factors);
        }
        if (offset != 0 || terms.isEmpty()) {
            terms.add(Long.toString(offset));
        }
        return String.join(" + ", terms).replace("+ -", "- ");
    }
}
