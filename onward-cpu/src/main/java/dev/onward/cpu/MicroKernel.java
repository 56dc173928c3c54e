package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_long;

import dev.onward.ir.Scalar;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.MethodTypeDesc;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A small vector loop that takes all its sizes as arguments, so that one compiled copy serves every layer. */
final class MicroKernel {
    static final int ARGUMENTS = 12;

    /** As the first argument, this makes a kernel return at once. The call still counts towards compiling it. */
    static final long DRY_RUN = Long.MIN_VALUE;

    /** A dry run that first makes one vector, which goes to the heap until C2 has compiled the kernel. */
    static final long PROBE = DRY_RUN + 1;

    /** A method of more bytes than this is never inlined, which could leave its vectors on the heap. */
    private static final int INLINING_LIMIT = 325;

    private static final int BALLAST_PER_ATTEMPT = 15;

    private static final MethodTypeDesc RUN = MethodTypeDesc.of(CD_long, Collections.nCopies(ARGUMENTS, CD_long));
    private static final CodeCache<Description, MicroKernel> KERNELS = new CodeCache<>(MicroKernel::new);

    /** What to write. Equal descriptions share a class. */
    interface Description {
        /** Writes the method up to its return, and gives the result. Strides and lengths are in bytes. */
        Formula write(Code code, Formula.Variable[] arguments);

        /** Arguments that take every branch but do little work, on {@link Warmer#SAMPLE_BYTES} of memory. */
        long[] sample(long memory, Target target);

        /**
         * Loads that only a probe makes. C2 puts off inlining once it has made 18,000 nodes, and if that point falls
         * inside a scalar load, the load stays a call. These move the point.
         */
        default int ballast() {
            return 0;
        }

        /** A kernel that shows how fast this one should be, where C2 does not always compile it well. */
        default @Nullable Description yardstick(Target target) {
            return null;
        }

        /** Times the two once both are compiled. */
        default boolean isSlow(MicroKernel kernel, MicroKernel other, long memory) {
            return false;
        }
    }

    /** The compiled method. Each description says what its arguments mean, and ignores the rest. */
    interface Body {
        long run(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l);
    }

    final Description description;
    final Target target;
    /** The {@link Warmer} may replace this by an equal one. */
    volatile Body body;

    /** Set once there is no more to gain from the {@link Warmer}. */
    volatile boolean warm;

    private MicroKernel(Description description, Target target) {
        this.description = description;
        this.target = target;
        this.warm = !target.isAccelerated();
        this.body = define(0);
    }

    /** A fresh class, which the JIT compiler has not seen. Each attempt differs in its ballast. */
    Body define(int attempt) {
        return HiddenClass.instantiate(
                HiddenClass.named(description.getClass().getSimpleName() + "Code"),
                Body.class,
                builder -> builder.withMethodBody("run", RUN, ClassFile.ACC_PUBLIC, out -> write(out, attempt)));
    }

    static MicroKernel of(Description description, Target target) {
        return KERNELS.get(description, target);
    }

    void call(long[] a, int times) {
        for (int i = 0; i < times; i++) {
            body.run(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
        }
    }

    /** Writes a call of the kernel that is on the operand stack, and gives its result. */
    static Formula writeCall(Code code, List<Formula> arguments) {
        code.out().getfield(Code.describe(MicroKernel.class), "body", Code.describe(Body.class));
        for (int i = 0; i < ARGUMENTS; i++) {
            code.push(i < arguments.size() ? arguments.get(i) : Formula.of(0L));
        }
        Formula.Variable result = code.variable(Scalar.I64, false);
        code.out().invokeinterface(Code.describe(Body.class), "run", RUN).lstore(result.slot());
        return result;
    }

    private void write(CodeBuilder out, int attempt) {
        Code code = new Code(out, target);
        Formula.Variable[] arguments = new Formula.Variable[ARGUMENTS];
        Arrays.setAll(arguments, i -> code.parameter(i, Scalar.I64));
        Label start = out.newLabel();
        Label probed = out.newLabel();
        Label dry = out.newLabel();
        code.jump(arguments[0].eq(Formula.of(PROBE)), false, probed);
        code.let(code.splat(arguments[1].fromBits(Scalar.F32)));
        for (int i = 0; target.isAccelerated() && i < description.ballast() + attempt * BALLAST_PER_ATTEMPT; i++) {
            code.let(new Formula.Peek(Formula.of(Native.ZEROS.start())));
        }
        out.labelBinding(probed);
        code.jump(arguments[0].lt(Formula.of(PROBE + 1)), false, start);
        code.jump(arguments[0].lt(Formula.of(PROBE + 1)), true, dry);
        writeUnreached(out);
        out.labelBinding(dry).lconst_0().lreturn().labelBinding(start);
        code.push(description.write(code, arguments));
        out.lreturn();
    }

    /**
     * Pads the method, and has it fall into an exception handler, for which C1 refuses it at once. C1 is otherwise slow
     * to compile a large kernel, and may succeed only without profiling, from where the kernel never reaches C2.
     */
    private void writeUnreached(CodeBuilder out) {
        Label guarded = out.newBoundLabel();
        for (int i = 0; i < INLINING_LIMIT; i++) {
            out.nop();
        }
        Label handler = out.aconst_null().newBoundLabel();
        out.athrow();
        if (target.lanes() > 1) {
            out.exceptionCatchAll(guarded, handler, handler);
        }
    }
}
