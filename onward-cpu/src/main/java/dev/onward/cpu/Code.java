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
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;

/** Writes the body of one method. Where the target has one lane, whatever would be a vector is a scalar. */
final class Code {
    static final ClassDesc NATIVE = describe(Native.class);

    /** The most floats that one {@link #sweep} may cover. */
    static final int LONGEST_SWEEP = 1 << 27;

    private static final int OFFSET_MASK = (1 << 30) - 1;

    private final CodeBuilder out;
    private final Target target;
    private final ScalarInstructions scalars = new ScalarInstructions(this);
    private final VectorInstructions vectors = new VectorInstructions(this);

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
            vectors.store(address, value);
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
            case Formula.Load load when load.isVector() -> vectors.load(load.address());
            case Formula.Load load -> {
                pushAddress(load.address(), load.cell().bytes(), 0);
                out.invokestatic(
                        NATIVE,
                        "load" + suffix(load.cell()),
                        MethodTypeDesc.of(kind(load.type()).upperBound(), CD_long));
            }
            case Formula.LoadSplat load -> vectors.loadSplat(load.address());

            case Formula.Splat splat -> vectors.splat(splat.scalar());
            case Formula.Lane lane -> vectors.lane(lane.vector(), lane.lane());
            case Formula.Operation operation -> operate(operation);
        }
    }

    private void operate(Formula.Operation operation) {
        Formula power = Polynomials.powerPlusOne(operation);
        if (power != null) {
            push(new Polynomials(this).expPlusOne(power));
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
     * Runs the body for the offsets 0, step, and so on below {@code end}, and at least once. The mask bounds the offset
     * for C2 and hides that the loop is counted, as unrolling it would spill registers.
     */
    void sweep(Formula end, int step, Consumer<Formula> body) {
        Formula limit = let(end.to(Scalar.I32));
        Variable offset = let(Formula.of(0));
        doWhile(
                () -> {
                    set(offset, offset.with(Prim.AND, Formula.of(OFFSET_MASK)));
                    body.accept(offset.to(Scalar.I64));
                    set(offset, offset.add(step));
                },
                offset.lt(limit));
    }

    void repeat(Formula count, Runnable body) {
        sweep(count, 1, _ -> body.run());
    }

    /** A copy of an address whose range C2 knows, so that accesses at offsets from it need no bounds checks. */
    Variable pointer(Formula address) {
        return let(address.with(Prim.AND, Formula.of(Native.MASK)));
    }

    void advance(Variable address, Formula step) {
        set(address, address.add(step));
    }

    /** Ends the basic block with a throw that is never taken, so that C2 hoists no later load above this point. */
    void fence(Formula never) {
        Label onward = out.newLabel();
        jump(never, false, onward);
        out.aconst_null().athrow().labelBinding(onward);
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
            Formula result = Formula.of(compute, value);
            // An exponential stays a formula for its one user, which may have a shorter form for both.
            boolean deferred = compute.prim() == Prim.EXP
                    && function.body().stream()
                                    .mapToInt(user -> Collections.frequency(user.operands(), compute.target()))
                                    .sum()
                            == 1;
            values.put(compute.target(), deferred ? result : let(result));
        }
        return value.apply(function.result());
    }
}
