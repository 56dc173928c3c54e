package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_Double;
import static java.lang.constant.ConstantDescs.CD_Float;
import static java.lang.constant.ConstantDescs.CD_Integer;
import static java.lang.constant.ConstantDescs.CD_double;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_short;

import dev.onward.cpu.Formula.Constant;
import dev.onward.cpu.Formula.Operation;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.ScalarMath;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** The bytecode for each scalar operation. Those that the JVM means differently are left to {@link ScalarMath}. */
final class ScalarInstructions {
    private static final ClassDesc MATH = Code.describe(Math.class);
    private static final ClassDesc SCALAR_MATH = Code.describe(ScalarMath.class);
    private static final ClassDesc PRIM = Code.describe(Prim.class);
    private static final ClassDesc SCALAR = Code.describe(Scalar.class);

    private final Code code;

    ScalarInstructions(Code code) {
        this.code = code;
    }

    void constant(Constant constant) {
        switch (constant.type()) {
            case BOOL, I32, U32 -> code.out().loadConstant((int) constant.bits());
            case I64, U64 -> code.out().loadConstant(constant.bits());
            case F32 -> code.out().loadConstant(Float.intBitsToFloat((int) constant.bits()));
            case F64 -> code.out().loadConstant(Double.longBitsToDouble(constant.bits()));
        }
    }

    void operate(Operation operation) {
        Formula first = operation.operands().getFirst();
        Formula last = operation.operands().getLast();
        Scalar from = first.type();
        switch (operation.prim()) {
            case ADD, SUB, MUL, NEG, AND, OR, XOR ->
                instruction(operation, operation.prim().name());
            case INDEX_DIV, DIV -> divide(operation, "DIV");
            case INDEX_REM, REM -> divide(operation, "REM");
            case SHL, SHR -> shift(operation);
            case ABS, MIN, MAX, FMA -> {
                if (from.isUnsigned()) {
                    byReference(operation);
                } else {
                    pushOperands(operation, from);
                    call(MATH, lowerCase(operation.prim()), operation, from);
                }
            }
            case LT, LE, EQ -> choose(operation, new Constant(Scalar.BOOL, 1), new Constant(Scalar.BOOL, 0));
            case SELECT -> choose(first, operation.operands().get(1), last);
            case CONVERT -> convert(operation, first);
            case BITCAST -> bitcast(first, operation.type());
            case HALF_TO_FLOAT -> {
                code.push(first);
                code.out().i2s().invokestatic(CD_Float, "float16ToFloat", MethodTypeDesc.of(CD_float, CD_short));
            }
            case FLOAT_TO_HALF -> {
                code.push(first.to(Scalar.F32));
                code.out()
                        .invokestatic(CD_Float, "floatToFloat16", MethodTypeDesc.of(CD_short, CD_float))
                        .i2c();
            }
            case ROUND -> inDoubles(MATH, "rint", operation);
            case TRUNC, POW, ERF -> inDoubles(SCALAR_MATH, lowerCase(operation.prim()), operation);
            case FLOOR, CEIL, SQRT, EXP, EXPM1, LOG, LOG1P, SIN, COS, TAN, ATAN2, TANH ->
                inDoubles(MATH, lowerCase(operation.prim()), operation);
        }
    }

    private static String lowerCase(Prim prim) {
        return prim.name().toLowerCase(Locale.ROOT);
    }

    private void pushOperands(Operation operation, Scalar type) {
        for (Formula operand : operation.operands()) {
            code.push(operand.to(type));
        }
    }

    /** The JVM names its arithmetic by the initial of the type and then the operation. */
    private static Opcode opcode(Scalar type, String name) {
        return Opcode.valueOf(Code.kind(type).name().charAt(0) + name);
    }

    private void instruction(Operation operation, String name) {
        pushOperands(operation, operation.type());
        code.out().with(OperatorInstruction.of(opcode(operation.type(), name)));
    }

    private void call(ClassDesc owner, String name, Operation operation, Scalar type) {
        ClassDesc each = Code.kind(type).upperBound();
        code.out()
                .invokestatic(
                        owner,
                        name,
                        MethodTypeDesc.of(
                                each, Collections.nCopies(operation.operands().size(), each)));
    }

    private void inDoubles(ClassDesc owner, String name, Operation operation) {
        pushOperands(operation, Scalar.F64);
        call(owner, name, operation, Scalar.F64);
        if (operation.type() == Scalar.F32) {
            code.out().d2f();
        }
    }

    private void divide(Operation operation, String name) {
        Scalar type = operation.type();
        boolean ofIndex = operation.prim() == Prim.INDEX_DIV || operation.prim() == Prim.INDEX_REM;
        boolean nonZero = ofIndex || (operation.operands().getLast() instanceof Constant c && c.bits() != 0);
        if (type.isFloat() || (nonZero && !type.isUnsigned())) {
            instruction(operation, name);
        } else {
            byReference(operation);
        }
    }

    private void shift(Operation operation) {
        Scalar type = operation.type();
        if (operation.operands().getLast() instanceof Constant(var _, long count)
                && count >= 0
                && count < (type.isWide() ? Long.SIZE : Integer.SIZE)) {
            String name = operation.prim() == Prim.SHL ? "SHL" : type.isUnsigned() ? "USHR" : "SHR";
            code.push(operation.operands().getFirst());
            code.out().loadConstant((int) count).with(OperatorInstruction.of(opcode(type, name)));
        } else {
            byReference(operation);
        }
    }

    private void convert(Operation operation, Formula value) {
        Scalar from = value.type();
        Scalar to = operation.type();
        if (to == Scalar.BOOL) {
            choose(value.eq(new Constant(from, 0)), new Constant(to, 0), new Constant(to, 1));
        } else if (from.isFloat() ? to.isUnsigned() : from == Scalar.U64 && to.isFloat()) {
            byReference(operation);
        } else {
            code.push(value);
            TypeKind kind = Code.kind(from);
            if (from == Scalar.U32) {
                code.out().invokestatic(CD_Integer, "toUnsignedLong", MethodTypeDesc.of(CD_long, CD_int));
                kind = TypeKind.LONG;
            }
            code.out().conversion(kind, Code.kind(to));
        }
    }

    private void bitcast(Formula value, Scalar to) {
        code.push(value);
        CodeBuilder out = code.out();
        if (value.type().isFloat() == to.isFloat()) {
            return;
        }
        switch (to) {
            case F32 -> out.invokestatic(CD_Float, "intBitsToFloat", MethodTypeDesc.of(CD_float, CD_int));
            case F64 -> out.invokestatic(CD_Double, "longBitsToDouble", MethodTypeDesc.of(CD_double, CD_long));
            case I64, U64 -> out.invokestatic(CD_Double, "doubleToRawLongBits", MethodTypeDesc.of(CD_long, CD_double));
            case BOOL, I32, U32 -> out.invokestatic(CD_Float, "floatToRawIntBits", MethodTypeDesc.of(CD_int, CD_float));
        }
    }

    private void byReference(Operation operation) {
        List<Formula> operands = operation.operands();
        CodeBuilder out = code.out()
                .getstatic(PRIM, operation.prim().name(), PRIM)
                .getstatic(SCALAR, operands.getFirst().type().name(), SCALAR)
                .getstatic(SCALAR, operation.type().name(), SCALAR);
        for (int i = 0; i < 3; i++) {
            code.push(i < operands.size() ? operands.get(i).toBits() : Formula.of(0L));
        }
        out.invokestatic(
                SCALAR_MATH, "apply", MethodTypeDesc.of(CD_long, PRIM, SCALAR, SCALAR, CD_long, CD_long, CD_long));
        Formula.Variable bits = code.variable(Scalar.I64, false);
        out.lstore(bits.slot());
        code.push(bits.fromBits(operation.type()));
    }

    private void choose(Formula condition, Formula then, Formula otherwise) {
        Label second = code.out().newLabel();
        Label end = code.out().newLabel();
        jump(condition, false, second);
        code.push(then);
        code.out().goto_(end).labelBinding(second);
        code.push(otherwise);
        code.out().labelBinding(end);
    }

    void jump(Formula condition, boolean truth, Label to) {
        if (!(condition instanceof Operation(Prim prim, var _, var _, List<Formula> operands))
                || (prim != Prim.LT && prim != Prim.LE && prim != Prim.EQ)) {
            code.push(condition);
            code.out().branch(truth ? Opcode.IFNE : Opcode.IFEQ, to);
            return;
        }
        operands.forEach(code::push);
        Scalar type = operands.getFirst().type();
        ClassDesc each = Code.kind(type).upperBound();
        // The float comparisons give 1 for a NaN, which fails all three tests.
        switch (type) {
            case BOOL, I32 -> {}
            case I64 -> code.out().lcmp();
            case F32 -> code.out().fcmpg();
            case F64 -> code.out().dcmpg();
            case U32, U64 ->
                code.out()
                        .invokestatic(
                                type.isWide() ? ConstantDescs.CD_Long : CD_Integer,
                                "compareUnsigned",
                                MethodTypeDesc.of(CD_int, each, each));
        }
        String test = truth ? prim.name() : prim == Prim.LT ? "GE" : prim == Prim.LE ? "GT" : "NE";
        code.out().branch(Opcode.valueOf((type == Scalar.BOOL || type == Scalar.I32 ? "IF_ICMP" : "IF") + test), to);
    }
}
