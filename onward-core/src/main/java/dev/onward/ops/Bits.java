package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import java.util.List;
import java.util.function.Function;

/** Sets of up to 64 neighbouring positions, as the bits of a 64-bit word. */
final class Bits {
    static final int WORD = Long.SIZE;
    static final Expr NONE = Expr.of(I64, 0);

    private Bits() {}

    /** The word of those below {@code count} that pass a test. */
    static Expr where(Dim count, Function<Dim, Expr> test) {
        return Fold.reduce(List.of(count), NONE, bit -> single(bit.getFirst(), test.apply(bit.getFirst())), Expr::or);
    }

    /** The word of one bit, or of none unless it is to be set. */
    static Expr single(Dim bit, Expr set) {
        return set.to(I64).shl(bit.to(I64));
    }

    static Expr has(Expr word, Dim bit) {
        return word.shr(bit.to(I64)).and(1).ne(0);
    }

    /** The word of the bits below one, which may be 64. */
    static Expr below(Dim bit) {
        return Expr.of(I64, -1).shl(bit.to(I64)).not();
    }

    /** How many bits are set, as a 32-bit integer. */
    static Expr count(Expr word) {
        Expr pairs = word.sub(word.shr(1).and(0x5555555555555555L));
        Expr nibbles = pairs.and(0x3333333333333333L).add(pairs.shr(2).and(0x3333333333333333L));
        Expr bytes = nibbles.add(nibbles.shr(4)).and(0x0f0f0f0f0f0f0f0fL);
        return bytes.mul(Expr.of(I64, 0x0101010101010101L)).shr(56).to(I32);
    }

    /** How many of {@code length} positions, a 32-bit integer, lie in the word or other stretch that starts at one. */
    static Dim within(Expr length, Dim start, int width) {
        return Dim.clamped(length.sub(start.to(I32)), Dim.of(width + 1));
    }
}
