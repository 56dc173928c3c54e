package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.onward.cpu.Formula.Place;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.Stmt;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * Writes one method of a generated kernel. A task is a method call, so that the JIT compiler sees many short calls and
 * compiles them as such, rather than replacing one long loop on the stack.
 */
final class KernelWriter {
    private static final ClassDesc SELF = HiddenClass.named("Generated");
    private static final ClassDesc LONGS = CD_long.arrayType();
    private static final ClassDesc KERNELS = Code.describe(MicroKernel[].class);
    private static final MethodTypeDesc PART = MethodTypeDesc.of(CD_void, LONGS, CD_int, LONGS, KERNELS);
    private static final int VALUES = 0;
    private static final int TASK = 1;
    private static final int SHARED = 2;
    private static final int SWEEPS = 3;

    /** A kernel as a class. */
    interface Compiled {
        /**
         * Runs a range of tasks that is not empty.
         *
         * @param values the address of each buffer, those of {@link Interchange#SCRATCH} included, then the bits of each argument
         */
        void run(long[] values, int from, int to, MicroKernel[] sweeps);
    }

    /** A kernel's class, and the micro-kernels to which it hands its innermost loops. */
    record Result(Compiled compiled, List<MicroKernel> sweeps) {}

    /** What {@link Stmt.Fail} throws. */
    static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1;

        final int fault;

        private Failure(int fault) {
            super(null, null, false, false);
            this.fault = fault;
        }
    }

    private final Kernel kernel;
    private final Outline outline;
    private final Code code;
    private final List<MicroKernel> sweeps;
    private final Map<Local, Place> places = new HashMap<>();
    private final List<Formula> addresses = new ArrayList<>();

    private KernelWriter(Kernel kernel, Outline outline, Code code, List<MicroKernel> sweeps) {
        this.sweeps = sweeps;
        this.kernel = kernel;
        this.outline = outline;
        this.code = code;
    }

    static Result compile(Kernel original, Target target) {
        Kernel kernel = Interchange.apply(original, target);
        Outline outline = new Outline(kernel);
        List<MicroKernel> sweeps = new ArrayList<>();
        Compiled compiled = HiddenClass.instantiate(SELF, Compiled.class, builder -> {
            builder.withMethodBody(
                    "run",
                    MethodTypeDesc.of(CD_void, LONGS, CD_int, CD_int, KERNELS),
                    ClassFile.ACC_PUBLIC,
                    out -> writeTaskLoop(new Code(out, target), outline));
            for (int i = 0; i < outline.methods().size(); i++) {
                int method = i;
                builder.withMethodBody(
                        "part" + method,
                        PART,
                        ClassFile.ACC_STATIC,
                        out -> new KernelWriter(kernel, outline, new Code(out, target), sweeps).writeMethod(method));
            }
        });
        return new Result(compiled, List.copyOf(sweeps));
    }

    /** Called by generated code. */
    static void fail(int fault) {
        throw new Failure(fault);
    }

    private static void writeTaskLoop(Code code, Outline outline) {
        CodeBuilder out = code.out();
        int shared = out.allocateLocal(TypeKind.REFERENCE);
        if (outline.shared().isEmpty()) {
            out.aconst_null().astore(shared);
        } else {
            out.loadConstant(outline.shared().size()).newarray(TypeKind.LONG).astore(shared);
        }
        Formula.Variable task = code.parameter(1, Scalar.I32);
        code.doWhile(
                () -> out.aload(out.parameterSlot(0))
                        .iload(task.slot())
                        .aload(shared)
                        .aload(out.parameterSlot(3))
                        .invokestatic(SELF, "part" + (outline.methods().size() - 1), PART)
                        .iinc(task.slot(), 1),
                task.lt(code.parameter(2, Scalar.I32)));
        out.return_();
    }

    private void writeMethod(int method) {
        boolean whole = outline.methods().size() == 1;
        for (int i = 0; i < kernel.buffers().size(); i++) {
            Formula address = new Formula.Element(Scalar.I64, VALUES, i);
            addresses.add(whole ? code.let(address) : address);
        }
        for (int i = 0; i < kernel.arguments().size(); i++) {
            Local argument = kernel.arguments().get(i);
            Place value = new Formula.Element(argument.type(), VALUES, addresses.size() + i);
            places.put(argument, whole ? code.let(value) : value);
        }
        places.put(kernel.task(), code.parameter(TASK, Scalar.I32));
        write(outline.methods().get(method));
        code.out().return_();
    }

    private Place place(Local local) {
        Place place = places.get(local);
        if (place == null) {
            Integer position = outline.shared().get(local);
            place = position == null
                    ? code.variable(local.type(), false)
                    : new Formula.Element(local.type(), SHARED, position);
            places.put(local, place);
        }
        return place;
    }

    private Formula value(Operand operand) {
        return switch (operand) {
            case Local local -> place(local);
            case Operand.Literal(Scalar type, long bits) -> new Formula.Constant(type, bits);
        };
    }

    private Formula address(int buffer, Operand index) {
        return addresses
                .get(buffer)
                .add(value(index)
                        .to(Scalar.I64)
                        .mul(kernel.buffers().get(buffer).bytes()));
    }

    private void write(List<Outline.Piece> pieces) {
        for (Outline.Piece piece : pieces) {
            switch (piece) {
                case Outline.Inline inline -> write(inline.statement(), inline.blocks());
                case Outline.Invoke(int method) ->
                    code.out()
                            .aload(VALUES)
                            .iload(TASK)
                            .aload(SHARED)
                            .aload(SWEEPS)
                            .invokestatic(SELF, "part" + method, PART);
            }
        }
    }

    private void write(Stmt statement, List<List<Outline.Piece>> blocks) {
        CodeBuilder out = code.out();
        switch (statement) {
            case Stmt.Compute compute -> code.set(place(compute.target()), code.compute(compute, this::value));
            case Stmt.Declare(Local target, Operand value) -> code.set(place(target), value(value));
            case Stmt.Assign(Local target, Operand value) -> code.set(place(target), value(value));
            case Stmt.Load(Local target, int buffer, Operand index) ->
                code.set(place(target), new Formula.Load(kernel.buffers().get(buffer), false, address(buffer, index)));
            case Stmt.Store(int buffer, Operand index, Operand value) ->
                code.store(kernel.buffers().get(buffer), address(buffer, index), value(value));
            case Stmt.If branch -> {
                Label otherwise = out.newLabel();
                Label end = out.newLabel();
                code.jump(value(branch.condition()), false, otherwise);
                write(blocks.getFirst());
                out.goto_(end).labelBinding(otherwise);
                write(blocks.getLast());
                out.labelBinding(end);
            }
            case Stmt.For loop -> {
                Place index = place(loop.index());
                code.set(index, value(loop.from()));
                // The sweep's call needs the locals of the loop's body, so they have to be in this method.
                boolean local = blocks.getFirst().stream().allMatch(Outline.Inline.class::isInstance);
                VectorLoop vectors = local ? VectorLoop.of(loop, kernel.buffers(), code.target()) : null;
                if (vectors != null) {
                    writeSweep(vectors, index, value(loop.to()));
                }
                writeLoop(List.of(), () -> index.lt(value(loop.to())), () -> {
                    write(blocks.getFirst());
                    code.set(index, index.add(loop.step()));
                });
            }
            case Stmt.While loop ->
                writeLoop(blocks.getFirst(), () -> value(loop.condition()), () -> write(blocks.getLast()));
            case Stmt.Fail(int fault) ->
                out.loadConstant(fault)
                        .invokestatic(Code.describe(KernelWriter.class), "fail", MethodTypeDesc.of(CD_void, CD_int));
            case Stmt.Cooperative _ -> throw new IllegalArgumentException("the CPU has no teams");
        }
    }

    /** Runs what it can of a loop in vectors, and leaves its index at the remainder. */
    private void writeSweep(VectorLoop loop, Place index, Formula end) {
        MicroKernel sweep = MicroKernel.of(loop.sweep(), code.target());
        if (!sweeps.contains(sweep)) {
            sweeps.add(sweep);
        }
        int lanes = code.target().lanes();
        Formula count = code.let(end.sub(index)
                .with(Prim.MIN, Formula.of(Code.LONGEST_SWEEP))
                .with(Prim.AND, Formula.of(loop.repeatable() ? -1 : -lanes)));
        Label remainder = code.out().newLabel();
        code.jump(Formula.of(lanes).le(count), false, remainder);
        loop.indices().forEach(statement -> write(statement, List.of()));
        List<Formula> arguments = new ArrayList<>(List.of(count.to(Scalar.I64)));
        arguments.add(
                loop.last() instanceof Stmt.Store store ? address(store.buffer(), store.index()) : Formula.of(0L));
        for (Stmt parameter : loop.parameters()) {
            arguments.add(
                    parameter instanceof Stmt.Load load
                            ? address(load.buffer(), load.index())
                            : value(((Stmt.Declare) parameter).value()).toBits());
        }
        code.out().aload(SWEEPS).loadConstant(sweeps.indexOf(sweep)).aaload();
        Formula result = MicroKernel.writeCall(code, arguments);
        if (loop.last() instanceof Stmt.Assign(Local total, var _)) {
            Prim reducer = Objects.requireNonNull(loop.sweep().reducer());
            code.set(place(total), place(total).with(reducer, result.fromBits(Scalar.F32)));
        }
        code.set(index, index.add(count));
        code.out().labelBinding(remainder);
    }

    private void writeLoop(List<Outline.Piece> test, Supplier<Formula> condition, Runnable body) {
        Label top = code.out().newBoundLabel();
        Label end = code.out().newLabel();
        write(test);
        code.jump(condition.get(), false, end);
        body.run();
        code.out().goto_(top).labelBinding(end);
    }
}
