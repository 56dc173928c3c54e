package dev.onward.cpu;

import dev.onward.OnwardException;
import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import java.util.List;

/** Copies rows of floats. The vector forms read and write up to the end of each row's last vector. */
final class Copier {
    /**
     * The arguments are the source and its pitch, the target and its pitch, the rows, their length, and a mask for the
     * offset into a source row.
     *
     * @param narrow whether a row is a single vector
     */
    record Copy(boolean narrow) implements MicroKernel.Description {
        @Override
        public Formula write(Code code, Variable[] arguments) {
            code.repeat(arguments[4], () -> {
                Formula from = code.pointer(arguments[0]);
                Formula to = code.pointer(arguments[2]);
                if (narrow) {
                    code.storeVector(to, code.loadVector(from));
                } else {
                    code.sweep(
                            arguments[5],
                            code.target().vectorBytes(),
                            at -> code.storeVector(
                                    to.add(at), code.loadVector(from.add(at.with(Prim.AND, arguments[6])))));
                }
                code.advance(arguments[0], arguments[1]);
                code.advance(arguments[2], arguments[3]);
            });
            return Formula.of(0L);
        }

        @Override
        public long[] sample(long memory, Target target) {
            return new long[] {memory, 0, memory, 0, 2, 2L * target.vectorBytes(), -1};
        }
    }

    private final MicroKernel wide;
    private final MicroKernel narrow;
    private final int lanes;
    private final boolean checked;

    Copier(Target target) {
        wide = MicroKernel.of(new Copy(false), target);
        narrow = MicroKernel.of(new Copy(true), target);
        lanes = target.lanes();
        checked = target.checked();
    }

    List<MicroKernel> kernels() {
        return List.of(wide, narrow);
    }

    void copy(long from, long fromPitch, long to, long toPitch, int rows, int floats) {
        run(from, fromPitch, to, toPitch, rows, floats, -1);
    }

    void zero(long to, long toPitch, int rows, int floats) {
        run(Native.ZEROS.start(), 0, to, toPitch, rows, floats, 0);
    }

    private void run(long from, long fromPitch, long to, long toPitch, int rows, int floats, long mask) {
        if (floats > Code.LONGEST_SWEEP) {
            throw new OnwardException(
                    "expected rows of at most " + Code.LONGEST_SWEEP + " floats, but found " + floats);
        }
        if (rows > 0 && floats > 0) {
            (floats <= lanes ? narrow : wide)
                    .body.run(from, fromPitch, to, toPitch, rows, (long) floats * Float.BYTES, mask, 0, 0, 0, 0, 0);
        }
    }

    /** Copies evenly spaced floats one by one, and touches nothing else. */
    void move(long from, long fromStep, long to, long toStep, int floats) {
        if (checked && floats > 0 && Bounds.areSet()) {
            Bounds.check(from, Float.BYTES, 0);
            Bounds.check(from + (floats - 1) * fromStep, Float.BYTES, 0);
            Bounds.check(to, Float.BYTES, 0);
            Bounds.check(to + (floats - 1) * toStep, Float.BYTES, 0);
        }
        long source = from;
        long target = to;
        for (int i = 0; i < floats; i++, source += fromStep, target += toStep) {
            Native.storeInt(target, Native.loadInt(source));
        }
    }
}
