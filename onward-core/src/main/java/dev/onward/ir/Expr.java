package dev.onward.ir;

import dev.onward.OnwardException;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A pure scalar expression. Equal expressions are one object, so sharing is found by identity, and constants fold as
 * it is built. Operands of an operation have one type; a Java number takes the type of the other operand.
 */
public final class Expr {
    private record Key(Scalar type, Term term) {}

    private static final Map<Key, WeakReference<Expr>> INTERNED = new WeakHashMap<>();
    private static long serials;

    public static final Expr TRUE = literal(Scalar.BOOL, 1);
    public static final Expr FALSE = literal(Scalar.BOOL, 0);

    private final Key key;
    private final long serial;
    private final Uses uses;

    private Expr(Key key, long serial) {
        this.key = key;
        this.serial = serial;
        this.uses = switch (key.term) {
            case Term.Literal _ -> Uses.NOTHING;
            case Term.Size size -> size.dim().uses();
            case Term.Variable variable -> Uses.of(variable.symbol());
            case Term.Apply apply -> usesOf(apply.operands());
            case Term.Load load -> load.index().stream().map(Dim::uses).reduce(Uses.NOTHING.with(Uses.LOAD), Uses::and);
            case Term.Branch branch -> usesOf(List.of(branch.condition(), branch.then(), branch.otherwise()));
            case Term.Checked checked ->
                checked.condition().uses.and(checked.value().uses).with(Uses.CHECK);
            case Term.Result result -> result.fold().uses();
        };
    }

    private static Uses usesOf(List<Expr> operands) {
        Uses all = Uses.NOTHING;
        for (Expr operand : operands) {
            all = all.and(operand.uses);
        }
        return all;
    }

    static Expr intern(Scalar type, Term term) {
        Key key = new Key(type, term);
        synchronized (INTERNED) {
            WeakReference<Expr> reference = INTERNED.get(key);
            Expr expr = reference == null ? null : reference.get();
            if (expr == null) {
                expr = new Expr(key, serials++);
                INTERNED.remove(key);
                INTERNED.put(key, new WeakReference<>(expr));
            }
            return expr;
        }
    }

    /** A constant from its bits. */
    public static Expr literal(Scalar type, long bits) {
        return intern(type, new Term.Literal(type.normalise(bits)));
    }

    public static Expr of(Scalar type, long value) {
        return literal(type, ScalarMath.convert(Scalar.I64, type, value));
    }

    public static Expr of(Scalar type, double value) {
        return literal(type, ScalarMath.convert(Scalar.F64, type, Double.doubleToRawLongBits(value)));
    }

    public static Expr of(boolean value) {
        return value ? TRUE : FALSE;
    }

    public static Expr variable(Scalar type, Symbol symbol) {
        return intern(type, new Term.Variable(symbol));
    }

    /** Sizes are 64-bit, as shape tensors are; positions are 32-bit, as kernels index. */
    static Expr integer(Dim dim) {
        if (dim.isConstant()) {
            return literal(Scalar.I64, dim.value());
        }
        return intern(dim.isHost() ? Scalar.I64 : Scalar.I32, new Term.Size(dim));
    }

    public static Expr apply(Prim prim, Scalar result, List<Expr> operands) {
        Expr simpler = Simplifier.simplify(prim, result, operands);
        return simpler != null ? simpler : intern(result, new Term.Apply(prim, operands));
    }

    /** Chooses between two values and evaluates only the chosen one, which may be invalid otherwise. */
    public static Expr when(Expr condition, Supplier<Expr> then, Supplier<Expr> otherwise) {
        condition.requireType(Scalar.BOOL);
        if (condition.isLiteral()) {
            return condition.isTrue() ? then.get() : otherwise.get();
        }
        Expr first = then.get();
        Expr second = otherwise.get().requireType(first.type());
        return intern(first.type(), new Term.Branch(condition, first, second));
    }

    static Expr checked(Expr condition, Expr value, String message) {
        return condition.isTrue() ? value : intern(value.type(), new Term.Checked(condition, value, message));
    }

    public Scalar type() {
        return key.type;
    }

    public Term term() {
        return key.term;
    }

    long serial() {
        return serial;
    }

    Uses uses() {
        return uses;
    }

    /** The symbols that are free in this. */
    public Set<Symbol> symbols() {
        return uses.symbols();
    }

    /** Whether the host can evaluate this before a kernel starts. */
    public boolean isHost() {
        return uses.isHost();
    }

    public boolean hasFold() {
        return uses.has(Uses.FOLD);
    }

    public boolean canFail() {
        return uses.has(Uses.CHECK);
    }

    public boolean isLiteral() {
        return key.term instanceof Term.Literal;
    }

    public boolean isTrue() {
        return equals(TRUE);
    }

    public boolean isFalse() {
        return equals(FALSE);
    }

    /** The bits of a literal, as {@link Scalar} lays them out. */
    public long bits() {
        return ((Term.Literal) key.term).bits();
    }

    /** This integer in the algebra of sizes, if it lives there. */
    public @Nullable Dim asDim() {
        if (type() != Scalar.I64 && type() != Scalar.I32) {
            return null;
        }
        if (key.term instanceof Term.Apply(Prim prim, List<Expr> operands)
                && prim == Prim.CONVERT
                && operands.getFirst().term() instanceof Term.Size(Dim dim)) {
            return type() == Scalar.I64 || dim.range().fitsInt() ? dim : null;
        }
        return isLiteral() ? Dim.of(bits()) : key.term instanceof Term.Size(Dim dim) ? dim : null;
    }

    Expr requireType(Scalar expected) {
        if (type() != expected) {
            throw new OnwardException(
                    "expected a value of type " + expected.storage() + ", but found " + type().storage());
        }
        return this;
    }

    /** A constant of this expression's type. */
    public Expr constant(double value) {
        return of(type(), value);
    }

    private Expr unary(Prim prim) {
        return apply(prim, type(), List.of(this));
    }

    private Expr binary(Prim prim, Expr other) {
        return apply(prim, type(), List.of(this, other.requireType(type())));
    }

    private Expr compare(Prim prim, Expr other) {
        return apply(prim, Scalar.BOOL, List.of(this, other.requireType(type())));
    }

    public Expr add(Expr other) {
        return binary(Prim.ADD, other);
    }

    public Expr add(double other) {
        return add(constant(other));
    }

    public Expr sub(Expr other) {
        return binary(Prim.SUB, other);
    }

    public Expr sub(double other) {
        return sub(constant(other));
    }

    public Expr mul(Expr other) {
        return binary(Prim.MUL, other);
    }

    public Expr mul(double other) {
        return mul(constant(other));
    }

    public Expr div(Expr other) {
        return binary(Prim.DIV, other);
    }

    public Expr div(double other) {
        return div(constant(other));
    }

    public Expr rem(Expr other) {
        return binary(Prim.REM, other);
    }

    public Expr min(Expr other) {
        return binary(Prim.MIN, other);
    }

    public Expr min(double other) {
        return min(constant(other));
    }

    public Expr max(Expr other) {
        return binary(Prim.MAX, other);
    }

    public Expr max(double other) {
        return max(constant(other));
    }

    public Expr pow(Expr other) {
        return binary(Prim.POW, other);
    }

    public Expr and(Expr other) {
        return binary(Prim.AND, other);
    }

    public Expr and(long other) {
        return and(of(type(), other));
    }

    public Expr or(Expr other) {
        return binary(Prim.OR, other);
    }

    public Expr or(long other) {
        return or(of(type(), other));
    }

    public Expr xor(Expr other) {
        return binary(Prim.XOR, other);
    }

    public Expr xor(long other) {
        return xor(of(type(), other));
    }

    public Expr shl(Expr other) {
        return binary(Prim.SHL, other);
    }

    public Expr shl(long other) {
        return shl(of(type(), other));
    }

    public Expr shr(Expr other) {
        return binary(Prim.SHR, other);
    }

    public Expr shr(long other) {
        return shr(of(type(), other));
    }

    public Expr lt(Expr other) {
        return compare(Prim.LT, other);
    }

    public Expr lt(double other) {
        return lt(constant(other));
    }

    public Expr le(Expr other) {
        return compare(Prim.LE, other);
    }

    public Expr le(double other) {
        return le(constant(other));
    }

    public Expr eq(Expr other) {
        return compare(Prim.EQ, other);
    }

    public Expr eq(double other) {
        return eq(constant(other));
    }

    public Expr gt(Expr other) {
        return other.lt(this);
    }

    public Expr gt(double other) {
        return gt(constant(other));
    }

    public Expr ge(Expr other) {
        return other.le(this);
    }

    public Expr ge(double other) {
        return ge(constant(other));
    }

    public Expr ne(Expr other) {
        return eq(other).not();
    }

    public Expr ne(double other) {
        return ne(constant(other));
    }

    /** Logical for a boolean, bitwise for an integer. */
    public Expr not() {
        return xor(literal(type(), -1));
    }

    public Expr isNaN() {
        return type().isFloat() ? ne(this) : FALSE;
    }

    public Expr neg() {
        return unary(Prim.NEG);
    }

    public Expr abs() {
        return unary(Prim.ABS);
    }

    public Expr floor() {
        return unary(Prim.FLOOR);
    }

    public Expr ceil() {
        return unary(Prim.CEIL);
    }

    public Expr round() {
        return unary(Prim.ROUND);
    }

    public Expr trunc() {
        return unary(Prim.TRUNC);
    }

    public Expr sqrt() {
        return unary(Prim.SQRT);
    }

    public Expr exp() {
        return unary(Prim.EXP);
    }

    public Expr expm1() {
        return unary(Prim.EXPM1);
    }

    public Expr log() {
        return unary(Prim.LOG);
    }

    public Expr log1p() {
        return unary(Prim.LOG1P);
    }

    public Expr sin() {
        return unary(Prim.SIN);
    }

    public Expr cos() {
        return unary(Prim.COS);
    }

    public Expr tan() {
        return unary(Prim.TAN);
    }

    public Expr tanh() {
        return unary(Prim.TANH);
    }

    public Expr erf() {
        return unary(Prim.ERF);
    }

    public Expr atan2(Expr x) {
        return binary(Prim.ATAN2, x);
    }

    /** {@code this * factor + addend}, rounded once. */
    public Expr fma(Expr factor, Expr addend) {
        return apply(Prim.FMA, type(), List.of(this, factor.requireType(type()), addend.requireType(type())));
    }

    /** Chooses by this boolean. Both values are evaluated; see {@link #when} for guarded loads. */
    public Expr select(Expr then, Expr otherwise) {
        return apply(
                Prim.SELECT, then.type(), List.of(requireType(Scalar.BOOL), then, otherwise.requireType(then.type())));
    }

    public Expr to(Scalar target) {
        return apply(Prim.CONVERT, target, List.of(this));
    }

    public Expr bitcast(Scalar target) {
        return apply(Prim.BITCAST, target, List.of(this));
    }

    @Override
    public String toString() {
        return switch (key.term) {
            case Term.Literal(long bits) ->
                type().isFloat() ? Double.toString(type().decode(bits)) : Long.toString(bits);
            case Term.Size(Dim dim) -> dim.toString();
            case Term.Apply apply -> apply.prim() + "#" + serial;
            default -> key.term.getClass().getSimpleName() + "#" + serial;
        };
    }
}
