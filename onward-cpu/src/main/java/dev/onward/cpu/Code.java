package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.onward.cpu.Formula.Place;
import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Operand;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes the body of one method. Where the target has one lane, whatever would be a vector is a scalar. */
final class Code {
    static final ClassDesc NATIVE = describe(Native.class);
    static final ClassDesc SEGMENT = describe(MemorySegment.class);

    /** The most floats that one {@link #sweep} may cover. */
    static final int LONGEST_SWEEP = 1 << 27;

    /** For an index of elements that no sweep passes. */
    static final int COUNT_MASK = 2 * LONGEST_SWEEP - 1;

    static final int OFFSET_MASK = (1 << 30) - 1;

    /** Bounds the position of a bit. With its ones all together it would take C2 two instructions. */
    private static final int BIT_MASK = 0x13f;

    private final CodeBuilder out;
    private final Target target;
    private final ScalarInstructions scalars = new ScalarInstructions(this);
    private final VectorInstructions vectors = new VectorInstructions(this);

    /** The results of erf so far, as operations that can be repeated. */
    private final Map<Operand, Formula> errorFunctions = new HashMap<>();

    Code(CodeBuilder out, Target target) {
        this.out = out;
        this.target = target;
    }

    static ClassDesc describe(Class<?> type) {
        return type.describeConstable().orElseThrow();
    }

    static TypeKind kind(Scalar type) {
        return switch (type) {
            case BOOL, I32, U32 -> TypeKind.INT;
            case I64, U64 -> TypeKind.LONG;
            case F32 -> TypeKind.FLOAT;
            case F64 -> TypeKind.DOUBLE;
        };
    }

    private static TypeKind kind(Variable variable) {
        return variable.isVector() ? TypeKind.REFERENCE : kind(variable.type());
    }

    CodeBuilder out() {
        return out;
    }

    Target target() {
        return target;
    }

    Variable parameter(int position, Scalar type) {
        return new Variable(type, false, out.parameterSlot(position));
    }

    /** A variable that has no value yet. */
    Variable variable(Scalar type, boolean vector) {
        return new Variable(type, vector, out.allocateLocal(vector ? TypeKind.REFERENCE : kind(type)));
    }

    /** A new variable that starts with a value. */
    Variable let(Formula value) {
        Variable variable = variable(value.type(), value.isVector());
        set(variable, value);
        return variable;
    }

    /** The value in a form that is cheap to use again, as long as no variable in it is assigned meanwhile. */
    Formula reusable(Formula value) {
        return value instanceof Variable || value instanceof Formula.Constant ? value : let(value);
    }

    void set(Place place, Formula value) {
        switch (place) {
            case Variable variable -> {
                push(variable.isVector() ? splat(value) : value);
                out.storeLocal(kind(variable), variable.slot());
            }
            case Formula.Element element -> {
                out.aload(element.array()).loadConstant(element.index());
                push(value.toBits());
                out.lastore();
            }
        }
    }

    Formula splat(Formula value) {
        return target.lanes() == 1 || value.isVector() ? value : new Formula.Splat(value);
    }

    Formula loadVector(Formula address) {
        return new Formula.Load(Cell.F32, target.lanes() > 1, address);
    }

    Formula loadSplat(Formula address) {
        return target.lanes() == 1 ? loadVector(address) : new Formula.LoadSplat(address);
    }

    void storeVector(Formula address, Formula value) {
        store(Cell.F32, address, splat(value));
    }

    void store(Cell cell, Formula address, Formula value) {
        if (value.isVector()) {
            vectors.store(cell, address, value);
            return;
        }
        pushAddress(address, cell.bytes(), 0);
        push(value);
        out.invokestatic(
                NATIVE,
                "store" + suffix(cell),
                MethodTypeDesc.of(CD_void, CD_long, kind(cell.scalar()).upperBound()));
    }

    private static String suffix(Cell cell) {
        return switch (cell) {
            case BYTE -> "Byte";
            case SHORT -> "Short";
            case I32 -> "Int";
            case I64 -> "Long";
            case F32 -> "Float";
            case F64 -> "Double";
        };
    }

    /** Leaves a value on the operand stack. */
    void push(Formula value) {
        switch (value) {
            case Formula.Constant constant -> scalars.constant(constant);
            case Variable variable -> out.loadLocal(kind(variable), variable.slot());
            case Formula.Element element -> {
                out.aload(element.array()).loadConstant(element.index()).laload();
                Variable bits = variable(Scalar.I64, false);
                out.lstore(bits.slot());
                push(bits.fromBits(element.type()));
            }
            case Formula.Load load when load.isVector() -> vectors.load(load.cell(), load.address());
            case Formula.Load load -> {
                pushAddress(load.address(), load.cell().bytes(), 0);
                out.invokestatic(
                        NATIVE,
                        "load" + suffix(load.cell()),
                        MethodTypeDesc.of(kind(load.type()).upperBound(), CD_long));
            }
            case Formula.Peek peek -> peek(peek);
            case Formula.LoadSplat load -> vectors.loadSplat(load.address());
            case Formula.Splat splat -> vectors.splat(splat.scalar());
            case Formula.Lane lane -> vectors.lane(lane.vector(), lane.lane());
            case Formula.Bits bits -> vectors.bits(bits.mask());
            case Formula.LowestBit lowest -> {
                push(lowest.bits());
                out.invokestatic(describe(Long.class), "numberOfTrailingZeros", MethodTypeDesc.of(CD_int, CD_long));
            }
            case Formula.Operation operation -> operate(operation);
        }
    }

    private void peek(Formula.Peek peek) {
        ClassDesc layout = describe(ValueLayout.OfInt.class);
        out.getstatic(NATIVE, "ALL", SEGMENT).getstatic(describe(ValueLayout.class), "JAVA_INT_UNALIGNED", layout);
        pushAddress(peek.address(), Integer.BYTES, 0);
        out.invokeinterface(SEGMENT, "get", MethodTypeDesc.of(CD_int, layout, CD_long));
    }

    private void operate(Formula.Operation operation) {
        Formula.Operation term = Polynomials.plusOne(operation);
        if (term != null) {
            push(new Polynomials(this).applyPlusOne(term.prim(), term.operands().getFirst()));
        } else if (Polynomials.covers(operation.prim(), operation.type())) {
            push(new Polynomials(this)
                    .apply(operation.prim(), operation.operands().getFirst()));
        } else if (operation.isVector()) {
            vectors.operate(operation);
        } else {
            scalars.operate(operation);
        }
    }

    /** Leaves the address of an access that may pass the end of its buffer by {@code margin} bytes. */
    void pushAddress(Formula address, int bytes, int margin) {
        push(address);
        if (target.checked()) {
            out.loadConstant(bytes)
                    .loadConstant(margin)
                    .invokestatic(describe(Bounds.class), "check", MethodTypeDesc.of(CD_long, CD_long, CD_int, CD_int));
        }
    }

    /** Jumps if a condition has the given truth. */
    void jump(Formula condition, boolean truth, Label to) {
        scalars.jump(condition, truth, to);
    }

    /** Runs the body, and again for as long as a condition holds after it. */
    void doWhile(Runnable body, Formula condition) {
        Label top = out.newBoundLabel();
        body.run();
        jump(condition, true, top);
    }

    /**
     * Runs the body with the position of each bit that is set in a long, from the lowest. There is at least one.
     *
     * @param bodies take turns
     */
    void forEachBit(Formula bits, List<Consumer<Formula>> bodies) {
        Variable rest = let(bits);
        Label end = out.newLabel();
        Label top = out.newBoundLabel();
        for (Consumer<Formula> body : bodies) {
            body.accept(let(new Formula.LowestBit(rest)
                    .with(Prim.AND, Formula.of(BIT_MASK))
                    .to(Scalar.I64)));
            set(rest, rest.with(Prim.AND, rest.add(-1)));
            // At a conditional jump backwards, C2 would compute the three-way result of comparing longs.
            jump(rest.eq(Formula.of(0L)), true, end);
        }
        out.goto_(top).labelBinding(end);
    }

    /**
     * Runs the body for the offsets 0, step, and so on below {@code end}, and at least once. The mask bounds the offset
     * for C2 and hides that the loop is counted, as unrolling it would spill registers.
     */
    void sweep(Formula end, int step, Consumer<Formula> body) {
        sweep(let(Formula.of(0)), end, step, OFFSET_MASK, body);
    }

    /** The same from the value that {@code offset} has, with offsets that a mask leaves unchanged. */
    void sweep(Variable offset, Formula end, int step, int mask, Consumer<Formula> body) {
        Formula limit = let(end.to(Scalar.I32));
        doWhile(
                () -> {
                    set(offset, offset.with(Prim.AND, Formula.of(mask)));
                    body.accept(offset.to(Scalar.I64));
                    set(offset, offset.add(step));
                },
                offset.lt(limit));
    }

    /** An int that is not negative, in a form that folds into a load. */
    static Formula offset(Formula bytes) {
        return bytes.with(Prim.AND, Formula.of(OFFSET_MASK)).to(Scalar.I64);
    }

    void repeat(Formula count, Runnable body) {
        sweep(count, 1, _ -> body.run());
    }

    /** A copy of an address whose range C2 knows, so that accesses at offsets from it need no bounds checks. */
    Variable pointer(Formula address) {
        return let(address.with(Prim.AND, Formula.of(Native.MASK)));
    }

    /**
     * Pointers to evenly spaced places.
     *
     * @param present a bit for each that exists, or null if all do
     * @param spare stands in for the others
     */
    List<Formula> places(Formula first, Formula step, int count, @Nullable Formula present, Formula spare) {
        List<Formula> places = new ArrayList<>();
        Variable place = let(present == null ? first : first.sub(spare));
        for (int i = 0; i < count; i++) {
            if (present == null) {
                places.add(pointer(place));
            } else {
                Formula mask = present.with(Prim.SHL, Formula.of(63L - i)).with(Prim.SHR, Formula.of(63L));
                places.add(pointer(spare.add(place.with(Prim.AND, mask))));
            }
            advance(place, step);
        }
        return places;
    }

    /** The bits from one position to below another, as {@link #places} takes them. */
    static long bits(int from, int to) {
        return ((1L << to) - 1) & (-1L << from);
    }

    void advance(Variable address, Formula step) {
        set(address, address.add(step));
    }

    /** Joins the lanes of a variable in a fixed order, which the Vector API's own reduction does not promise. */
    Formula joinLanes(Variable totals, Prim prim) {
        return totals.isVector() ? joinLanes(totals, prim, 0, target.lanes()) : totals;
    }

    private static Formula joinLanes(Formula totals, Prim prim, int from, int count) {
        return count == 1
                ? new Formula.Lane(totals, from)
                : joinLanes(totals, prim, from, count / 2)
                        .with(prim, joinLanes(totals, prim, from + count / 2, count / 2));
    }

    /** Keeps C2 from moving a later load above an earlier one. On x86 it is no instruction. */
    void keepOrder() {
        out.invokestatic(describe(VarHandle.class), "loadLoadFence", MethodTypeDesc.of(CD_void));
    }

    /** The formula of a statement. The short form of {@code erf(x) + 1} rounds differently, so it is always used. */
    Formula compute(Stmt.Compute compute, Function<Operand, Formula> values) {
        Formula[] operands = compute.operands().stream().map(values).toArray(Formula[]::new);
        int one = compute.prim() == Prim.ADD ? List.of(operands).indexOf(Formula.of(1f)) : -1;
        if (one >= 0) {
            operands[1 - one] = errorFunctions.getOrDefault(compute.operands().get(1 - one), operands[1 - one]);
        } else if (compute.prim() == Prim.ERF) {
            operands[0] = let(operands[0]);
        }
        Formula result = Formula.apply(compute.prim(), compute.target().type(), operands);
        if (compute.prim() == Prim.ERF) {
            errorFunctions.put(compute.target(), result);
        }
        return result;
    }

    /** Applies a function, with vectors wherever an argument is one. */
    Formula apply(ScalarFunction function, List<Formula> arguments) {
        Map<Operand, Formula> values = new HashMap<>();
        for (int i = 0; i < arguments.size(); i++) {
            values.put(function.parameters().get(i), reusable(arguments.get(i)));
        }
        Function<Operand, Formula> value = operand -> operand instanceof Operand.Literal(Scalar type, long bits)
                ? new Formula.Constant(type, bits)
                : Objects.requireNonNull(values.get(operand));
        for (Stmt.Compute compute : function.body()) {
            Formula result = compute(compute, value);
            // These stay formulas for their one user, which may have a shorter form for both.
            boolean deferred = (compute.prim() == Prim.EXP || compute.prim() == Prim.ERF)
                    && function.body().stream()
                                    .mapToInt(user -> Collections.frequency(user.operands(), compute.target()))
                                    .sum()
                            == 1;
            values.put(compute.target(), deferred ? result : let(result));
        }
        return value.apply(function.result());
    }
}
