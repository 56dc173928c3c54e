package dev.onward.cpu;

import static dev.onward.cpu.Code.SEGMENT;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.onward.cpu.Formula.Constant;
import dev.onward.cpu.Formula.Operation;
import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.Operand;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/**
 * The Vector API calls for each operation on floats, on ints and on masks, which are all kept as masks of floats. Only
 * calls that give the same bits in every JIT tier are used, and each lane gets what {@link ScalarInstructions} would.
 */
final class VectorInstructions {
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc FLOATS = api("FloatVector");
    private static final ClassDesc INTS = api("IntVector");
    private static final ClassDesc BYTES = api("ByteVector");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc ORDER = Code.describe(ByteOrder.class);

    /** Past its limit on the size of a method, C2 stops inlining and vectors go to the heap. */
    private static final int MOST_CALLS = 200;

    private static final int POLYNOMIAL_CALLS = 50;
    private static final int ROUND_CALLS = 14;
    private static final int LOAD_CALLS = 4;

    private final Code code;

    VectorInstructions(Code code) {
        this.code = code;
    }

    private static ClassDesc api(String name) {
        return ClassDesc.of("jdk.incubator.vector", name);
    }

    /** Whether each statement has a vector form, and C2 would inline them all. */
    static boolean supports(ScalarFunction function) {
        return function.body().stream().allMatch(VectorInstructions::supports) && calls(function) <= MOST_CALLS;
    }

    private static int calls(ScalarFunction function) {
        return LOAD_CALLS * function.parameters().size()
                + function.body().stream()
                        .mapToInt(compute -> Polynomials.covers(
                                        compute.prim(), compute.target().type())
                                ? POLYNOMIAL_CALLS
                                : compute.prim() == Prim.ROUND ? ROUND_CALLS : 2)
                        .sum();
    }

    static boolean supports(Stmt.Compute compute) {
        Scalar to = compute.target().type();
        Scalar from = compute.operands().getFirst().type();
        return hasVectors(from)
                && hasVectors(to)
                && switch (compute.prim()) {
                    case ADD, SUB, MUL, NEG, ABS, MIN, MAX, LT, LE, EQ -> from != Scalar.BOOL;
                    case DIV, FMA, SQRT, EXP, TANH, ERF, ROUND -> from == Scalar.F32;
                    case SELECT -> to != Scalar.BOOL;
                    case AND, OR, XOR -> to != Scalar.F32;
                    case SHL, SHR ->
                        from == Scalar.I32
                                && compute.operands().getLast() instanceof Operand.Literal(var _, long count)
                                && count >= 0
                                && count < Integer.SIZE;
                    case CONVERT -> true;
                    default -> false;
                };
    }

    static boolean hasVectors(Scalar type) {
        return type == Scalar.F32 || type == Scalar.I32 || type == Scalar.BOOL;
    }

    /** The Vector API has no vector of fewer than eight bytes. */
    static boolean supports(Cell cell, Target target) {
        return cell == Cell.F32 || cell == Cell.I32 || (cell == Cell.BYTE && target.lanes() >= Long.BYTES);
    }

    private CodeBuilder species(ClassDesc owner) {
        int bits = code.target().lanes() * (owner.equals(BYTES) ? Byte.SIZE : Float.SIZE);
        return code.out().getstatic(owner, "SPECIES_" + bits, SPECIES);
    }

    private CodeBuilder place(Cell cell, Formula address, int margin) {
        code.out().getstatic(Code.NATIVE, "ALL", SEGMENT);
        code.pushAddress(address, code.target().lanes() * cell.bytes(), margin);
        return code.out().getstatic(Code.NATIVE, "ORDER", ORDER);
    }

    void load(Cell cell, Formula address) {
        ClassDesc owner = cell == Cell.BYTE ? BYTES : owner(cell.scalar());
        species(owner);
        place(cell, address, Buffer.ALIGNMENT)
                .invokestatic(owner, "fromMemorySegment", MethodTypeDesc.of(owner, SPECIES, SEGMENT, CD_long, ORDER));
        if (cell == Cell.BYTE) {
            convert("B2I", INTS);
            code.out().loadConstant(0xff).invokevirtual(INTS, "and", MethodTypeDesc.of(INTS, CD_int));
        }
    }

    void store(Cell cell, Formula address, Formula value) {
        code.push(value);
        if (cell == Cell.BYTE) {
            convert("I2B", BYTES);
        }
        place(cell, address, 0)
                .invokevirtual(VECTOR, "intoMemorySegment", MethodTypeDesc.of(CD_void, SEGMENT, CD_long, ORDER));
    }

    /** Converts the vector on the operand stack as a Java cast would. */
    private void convert(String name, ClassDesc to) {
        ClassDesc conversion = api("VectorOperators$Conversion");
        code.out().getstatic(OPERATORS, name, conversion);
        species(to)
                .iconst_0()
                .invokevirtual(VECTOR, "convertShape", MethodTypeDesc.of(VECTOR, conversion, SPECIES, CD_int))
                .checkcast(to);
    }

    private void castMask(ClassDesc to) {
        species(to).invokevirtual(MASK, "cast", MethodTypeDesc.of(MASK, SPECIES));
    }

    /** Read as an int, the value goes from memory to all lanes in one instruction. */
    void loadSplat(Formula address) {
        code.push(new Formula.Splat(new Formula.Peek(address)).bitcast(Scalar.F32));
    }

    void splat(Formula scalar) {
        ClassDesc owner = owner(scalar.type());
        species(scalar.type() == Scalar.I32 ? INTS : FLOATS);
        code.push(scalar);
        if (scalar.type() == Scalar.BOOL) {
            code.out().invokeinterface(SPECIES, "maskAll", MethodTypeDesc.of(MASK, CD_boolean));
        } else {
            ClassDesc element = Code.kind(scalar.type()).upperBound();
            code.out().invokestatic(owner, "broadcast", MethodTypeDesc.of(owner, SPECIES, element));
        }
    }

    void lane(Formula vector, int lane) {
        code.push(vector);
        code.out().loadConstant(lane).invokevirtual(FLOATS, "lane", MethodTypeDesc.of(CD_float, CD_int));
    }

    void bits(Formula mask) {
        code.push(mask);
        code.out().invokevirtual(MASK, "toLong", MethodTypeDesc.of(CD_long));
    }

    private static ClassDesc owner(Scalar type) {
        return switch (type) {
            case F32 -> FLOATS;
            case I32 -> INTS;
            case BOOL -> MASK;
            default -> throw new IllegalArgumentException("there are no vectors of " + type);
        };
    }

    void operate(Operation operation) {
        Formula first = operation.operands().getFirst();
        Formula last = operation.operands().getLast();
        ClassDesc from = owner(first.type());
        ClassDesc to = owner(operation.type());
        switch (operation.prim()) {
            case ADD, SUB, MUL, DIV, NEG, ABS, SQRT, FMA, AND, OR -> call(operation);
            case XOR -> {
                if (from.equals(MASK)) {
                    call(operation);
                } else {
                    code.push(code.splat(first));
                    code.out().getstatic(OPERATORS, "XOR", api("VectorOperators$Associative"));
                    code.push(code.splat(last));
                    code.out()
                            .invokevirtual(
                                    INTS, "lanewise", MethodTypeDesc.of(INTS, api("VectorOperators$Binary"), VECTOR));
                }
            }
            case MIN, MAX -> extreme(operation, first, last);
            case LT, LE, EQ -> {
                ClassDesc comparison = api("VectorOperators$Comparison");
                code.push(code.splat(first));
                code.out().getstatic(OPERATORS, operation.prim().name(), comparison);
                code.push(code.splat(last));
                code.out().invokevirtual(from, "compare", MethodTypeDesc.of(MASK, comparison, VECTOR));
                if (from.equals(INTS)) {
                    castMask(FLOATS);
                }
            }
            case SELECT -> {
                code.push(code.splat(last));
                code.push(code.splat(operation.operands().get(1)));
                code.push(code.splat(first));
                if (to.equals(INTS)) {
                    castMask(INTS);
                }
                code.out().invokevirtual(to, "blend", MethodTypeDesc.of(to, VECTOR, MASK));
            }
            case SHL, SHR -> {
                ClassDesc binary = api("VectorOperators$Binary");
                code.push(first);
                code.out().getstatic(OPERATORS, operation.prim() == Prim.SHL ? "LSHL" : "ASHR", binary);
                code.push(last);
                code.out().invokevirtual(INTS, "lanewise", MethodTypeDesc.of(INTS, binary, CD_int));
            }
            case BITCAST -> {
                code.push(first);
                code.out()
                        .invokevirtual(
                                from,
                                to.equals(INTS) ? "reinterpretAsInts" : "reinterpretAsFloats",
                                MethodTypeDesc.of(to));
            }
            case CONVERT -> convert(first, operation.type());
            case ROUND -> round(code.reusable(first));
            default -> throw new IllegalArgumentException(operation.prim() + " has no vector form");
        }
    }

    private void convert(Formula value, Scalar to) {
        if (value.type() == to) {
            code.push(value);
        } else if (value.type() == Scalar.BOOL) {
            code.push(value.select(new Constant(to, 0).constant(1), new Constant(to, 0)));
        } else if (to == Scalar.BOOL) {
            code.push(value.eq(value.constant(0)));
            code.out().invokevirtual(MASK, "not", MethodTypeDesc.of(MASK));
        } else {
            code.push(value);
            convert(to == Scalar.F32 ? "I2F" : "F2I", owner(to));
        }
    }

    /** Adding 2^23 leaves no bits for a fraction, and any float from there on is whole already. */
    private void round(Formula value) {
        Formula whole = Formula.of(0x1p23f);
        Formula size = code.let(value.unary(Prim.ABS));
        code.push(size.lt(whole)
                .select(Polynomials.withSignOf(value, size.add(whole).sub(whole)), value));
    }

    private void call(Operation operation) {
        ClassDesc owner = owner(operation.type());
        operation.operands().forEach(operand -> code.push(code.splat(operand)));
        List<ClassDesc> others =
                Collections.nCopies(operation.operands().size() - 1, owner.equals(MASK) ? MASK : VECTOR);
        String name = operation.prim().name().toLowerCase(Locale.ROOT);
        code.out().invokevirtual(owner, name, MethodTypeDesc.of(owner, others));
    }

    /** Java's min and max take six instructions on x86. Against a constant, a comparison and a blend mean the same. */
    private void extreme(Operation operation, Formula first, Formula last) {
        Formula bound = first instanceof Constant ? first : last;
        if (operation.type() != Scalar.F32
                || !(bound instanceof Constant(var _, long bits))
                || Float.isNaN(Float.intBitsToFloat((int) bits))) {
            call(operation);
            return;
        }
        Formula value = code.reusable(first instanceof Constant ? last : first);
        // Where the two are equal, they can differ only in the sign of a zero.
        boolean negative = (int) bits < 0;
        Formula beyond = operation.prim() == Prim.MAX
                ? (negative ? value.lt(bound) : value.le(bound))
                : (negative ? bound.le(value) : bound.lt(value));
        code.push(beyond.select(bound, value));
    }
}
