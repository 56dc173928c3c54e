package dev.onward.cpu;

import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.ScalarMath;
import java.util.List;

/**
 * An expression that {@link Code} can write. It is a vector if any of its operands is one. It is evaluated wherever it
 * is used, so one that is used twice should pass through {@link Code#let}.
 */
sealed interface Formula {
    Scalar type();

    default boolean isVector() {
        return false;
    }

    record Constant(Scalar type, long bits) implements Formula {}

    /** Something that can be assigned. */
    sealed interface Place extends Formula {}

    /** A local variable of the method. */
    record Variable(Scalar type, boolean isVector, int slot) implements Place {}

    /** The bits in one element of a {@code long[]} that the method holds in the slot {@code array}. */
    record Element(Scalar type, int array, int index) implements Place {}

    /** A cell, or a vector of them, at an address. */
    record Load(Cell cell, boolean isVector, Formula address) implements Formula {
        @Override
        public Scalar type() {
            return cell.scalar();
        }
    }

    /** The int at an address whose range C2 knows already, which saves masking it. */
    record Peek(Formula address) implements Formula {
        @Override
        public Scalar type() {
            return Scalar.I32;
        }
    }

    /** The float at an address, in every lane. */
    record LoadSplat(Formula address) implements Formula {
        @Override
        public Scalar type() {
            return Scalar.F32;
        }

        @Override
        public boolean isVector() {
            return true;
        }
    }

    /** A scalar in every lane. */
    record Splat(Formula scalar) implements Formula {
        @Override
        public Scalar type() {
            return scalar.type();
        }

        @Override
        public boolean isVector() {
            return true;
        }
    }

    /** One lane of a vector of floats. */
    record Lane(Formula vector, int lane) implements Formula {
        @Override
        public Scalar type() {
            return Scalar.F32;
        }
    }

    /** A bit for each lane of a mask. */
    record Bits(Formula mask) implements Formula {
        @Override
        public Scalar type() {
            return Scalar.I64;
        }
    }

    /** The position of the lowest bit that is set in a long. */
    record LowestBit(Formula bits) implements Formula {
        @Override
        public Scalar type() {
            return Scalar.I32;
        }
    }

    record Operation(Prim prim, Scalar type, boolean isVector, List<Formula> operands) implements Formula {}

    static Formula of(int value) {
        return new Constant(Scalar.I32, value);
    }

    static Formula of(long value) {
        return new Constant(Scalar.I64, value);
    }

    static Formula of(float value) {
        return new Constant(Scalar.F32, Scalar.F32.encode(value));
    }

    /** What {@link Native#storeOffset} has stored, as a count of floats. */
    static Formula offsetAt(Formula address) {
        return new Peek(address).to(Scalar.I64).with(Prim.AND, of(0xffffffffL));
    }

    static Formula apply(Prim prim, Scalar type, Formula... operands) {
        boolean vector = false;
        for (Formula operand : operands) {
            vector |= operand.isVector();
        }
        return new Operation(prim, type, vector, List.of(operands));
    }

    /** A number of this formula's type. */
    default Formula constant(double value) {
        return new Constant(type(), ScalarMath.convert(Scalar.F64, type(), Double.doubleToRawLongBits(value)));
    }

    default Formula with(Prim prim, Formula other) {
        return apply(prim, type(), this, other);
    }

    default Formula unary(Prim prim) {
        return apply(prim, type(), this);
    }

    default Formula add(Formula other) {
        return with(Prim.ADD, other);
    }

    default Formula add(double other) {
        return other == 0 && !type().isFloat() ? this : add(constant(other));
    }

    default Formula sub(Formula other) {
        return with(Prim.SUB, other);
    }

    default Formula mul(Formula other) {
        return with(Prim.MUL, other);
    }

    default Formula mul(double other) {
        return mul(constant(other));
    }

    default Formula fma(Formula factor, Formula addend) {
        return apply(Prim.FMA, type(), this, factor, addend);
    }

    default Formula lt(Formula other) {
        return apply(Prim.LT, Scalar.BOOL, this, other);
    }

    default Formula le(Formula other) {
        return apply(Prim.LE, Scalar.BOOL, this, other);
    }

    default Formula eq(Formula other) {
        return apply(Prim.EQ, Scalar.BOOL, this, other);
    }

    default Formula select(Formula then, Formula otherwise) {
        return apply(Prim.SELECT, then.type(), this, then, otherwise);
    }

    default Formula to(Scalar target) {
        return type() == target ? this : apply(Prim.CONVERT, target, this);
    }

    default Formula bitcast(Scalar target) {
        return apply(Prim.BITCAST, target, this);
    }

    /** The value as {@link Scalar} lays it out in a {@code long}. */
    default Formula toBits() {
        return switch (type()) {
            case F32 -> bitcast(Scalar.U32).to(Scalar.I64);
            case F64 -> bitcast(Scalar.I64);
            default -> to(Scalar.I64);
        };
    }

    /** The reverse of {@link #toBits}. */
    default Formula fromBits(Scalar target) {
        return switch (target) {
            case F32 -> to(Scalar.I32).bitcast(target);
            case F64 -> bitcast(target);
            default -> to(target);
        };
    }
}
