package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.onward.cpu.Formula.Constant;
import dev.onward.cpu.Formula.Operation;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/**
 * The Vector API calls for each operation on floats, on their bits and on the masks that comparing floats gives. Only
 * calls that give the same bits in every JIT tier are used, and each lane gets what {@link ScalarInstructions} would.
 */
final class VectorInstructions {
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc FLOATS = api("FloatVector");
    private static final ClassDesc INTS = api("IntVector");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc SEGMENT = Code.describe(MemorySegment.class);
    private static final ClassDesc ORDER = Code.describe(ByteOrder.class);

    /** Past its limit on the size of a method, C2 stops inlining and vectors go to the heap. */
    private static final int MOST_CALLS = 200;

    private static final int POLYNOMIAL_CALLS = 50;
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
        int calls = LOAD_CALLS * function.parameters().size();
        for (Stmt.Compute compute : function.body()) {
            if (!supports(compute)) {
                return false;
            }
            calls += Polynomials.covers(compute.prim(), compute.target().type()) ? POLYNOMIAL_CALLS : 2;
        }
        return calls <= MOST_CALLS;
    }

    static boolean supports(Stmt.Compute compute) {
        Scalar to = compute.target().type();
        Scalar from = compute.operands().getFirst().type();
        return switch (compute.prim()) {
            case ADD, SUB, MUL, DIV, NEG, ABS, MIN, MAX, FMA, SQRT, EXP, TANH, ERF, LT, LE, EQ -> from == Scalar.F32;
            case SELECT -> to == Scalar.F32;
            case AND, OR, XOR -> to == Scalar.BOOL;
            case CONVERT -> from == Scalar.BOOL && to == Scalar.F32;
            default -> false;
        };
    }

    private CodeBuilder species(ClassDesc owner) {
        return code.out().getstatic(owner, "SPECIES_" + code.target().lanes() * Float.SIZE, SPECIES);
    }

    private void all() {
        code.out().getstatic(Code.NATIVE, "ALL", SEGMENT);
    }

    private CodeBuilder place(Formula address, int margin) {
        all();
        code.pushAddress(address, code.target().vectorBytes(), margin);
        return code.out().getstatic(Code.NATIVE, "ORDER", ORDER);
    }

    void load(Formula address) {
        species(FLOATS);
        place(address, Buffer.ALIGNMENT)
                .invokestatic(FLOATS, "fromMemorySegment", MethodTypeDesc.of(FLOATS, SPECIES, SEGMENT, CD_long, ORDER));
    }

    void store(Formula address, Formula value) {
        code.push(value);
        place(address, 0)
                .invokevirtual(FLOATS, "intoMemorySegment", MethodTypeDesc.of(CD_void, SEGMENT, CD_long, ORDER));
    }

    /** Read as an int, the value goes from memory to all lanes in one instruction. */
    void loadSplat(Formula address) {
        ClassDesc layout = Code.describe(ValueLayout.OfInt.class);
        species(INTS);
        all();
        code.out().getstatic(Code.describe(ValueLayout.class), "JAVA_INT_UNALIGNED", layout);
        code.pushAddress(address, Float.BYTES, 0);
        code.out()
                .invokeinterface(SEGMENT, "get", MethodTypeDesc.of(CD_int, layout, CD_long))
                .invokestatic(INTS, "broadcast", MethodTypeDesc.of(INTS, SPECIES, CD_int))
                .invokevirtual(INTS, "reinterpretAsFloats", MethodTypeDesc.of(FLOATS));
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
            case ADD, SUB, MUL, DIV, NEG, ABS, SQRT, FMA, AND, OR, XOR -> call(operation);
            case MIN, MAX -> extreme(operation, first, last);
            case LT, LE, EQ -> {
                ClassDesc comparison = api("VectorOperators$Comparison");
                code.push(code.splat(first));
                code.out().getstatic(OPERATORS, operation.prim().name(), comparison);
                code.push(code.splat(last));
                code.out().invokevirtual(from, "compare", MethodTypeDesc.of(MASK, comparison, VECTOR));
            }
            case SELECT -> {
                code.push(code.splat(last));
                code.push(code.splat(operation.operands().get(1)));
                code.push(code.splat(first));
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
            case CONVERT -> code.push(first.select(Formula.of(1f), Formula.of(0f)));
            default -> throw new IllegalArgumentException(operation.prim() + " has no vector form");
        }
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
