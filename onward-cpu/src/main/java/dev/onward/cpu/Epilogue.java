package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Dim;
import dev.onward.ir.Prim;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pointwise work after a tuned kernel, as a pass over each block of results while it is still in the cache. */
final class Epilogue {
    private static final int MOST_OTHERS = 2;

    /**
     * The arguments are the block and its pitch; the rows and their length; the first per-channel vector and the
     * distance to the next; and each other tensor with its pitch.
     */
    record Apply(ScalarFunction function, int others) implements MicroKernel.Description {
        static final int MOST_OTHERS = 3;

        private static final int FIRST_OTHER = 6;

        @Override
        public Formula write(Code code, Variable[] arguments) {
            List<Formula> perChannel = new ArrayList<>();
            for (int i = 0; i < function.parameters().size() - 1 - others; i++) {
                perChannel.add(code.pointer(arguments[4].add(arguments[5].mul(i))));
            }
            code.repeat(arguments[2], () -> {
                List<Formula> rows = new ArrayList<>();
                for (int i = 0; i <= others; i++) {
                    int position = i == 0 ? 0 : FIRST_OTHER + 2 * (i - 1);
                    rows.add(code.pointer(arguments[position]));
                    code.advance(arguments[position], arguments[position + 1]);
                }
                rows.addAll(perChannel);
                code.sweep(arguments[3], code.target().vectorBytes(), at -> {
                    List<Formula> values = new ArrayList<>();
                    rows.forEach(row -> values.add(code.loadVector(row.add(at))));
                    code.storeVector(rows.getFirst().add(at), code.reusable(code.apply(function, values)));
                });
            });
            return Formula.of(0L);
        }

        @Override
        public long[] sample(long memory, Target target) {
            return new long[] {memory, 0, 2, 4L * target.vectorBytes(), memory, 0, memory, 0, memory, 0, memory, 0};
        }
    }

    private final Claim.Site site;
    private final List<Dim> pitches;
    private final @Nullable MicroKernel kernel;
    private final long perChannel;
    private final int channels;

    Epilogue(Toolbox tools, Claim.Site site, int channelAxis) {
        this.site = site;
        pitches = Stream.concat(Stream.of(site.output()), site.others().stream())
                .map(view -> view.rowPitch(channelAxis, tools.target.lanes()))
                .toList();
        kernel = site.epilogue().isIdentity()
                ? null
                : MicroKernel.of(new Apply(site.epilogue(), site.others().size()), tools.target);
        channels = site.perChannel().isEmpty()
                ? 0
                : tools.target.padded(site.perChannel().getFirst().length);
        float[] vectors = new float[channels * site.perChannel().size()];
        for (int i = 0; i < site.perChannel().size(); i++) {
            float[] vector = site.perChannel().get(i);
            System.arraycopy(vector, 0, vectors, i * channels, vector.length);
        }
        perChannel = vectors.length == 0 ? 0 : tools.upload(vectors);
    }

    /** Whether a function is short enough, as a ReLU or a clip is, to repeat for each sum of another micro-kernel. */
    static boolean isBrief(ScalarFunction function) {
        return function.parameters().size() == 1
                && !function.isIdentity()
                && function.body().size() <= 2
                && function.body().stream().allMatch(step -> step.prim() == Prim.MAX || step.prim() == Prim.MIN);
    }

    /** The distance between the rows of the site's output. */
    long pitch(Binding binding) {
        return binding.size(pitches.getFirst()) * Float.BYTES;
    }

    List<MicroKernel> kernels() {
        return kernel == null ? List.of() : List.of(kernel);
    }

    Output bind(Binding binding) {
        return bind(binding, rows(0, binding));
    }

    /** For results that lie elsewhere than the site has them. */
    Output bind(Binding binding, Rows result) {
        Rows[] others = new Rows[MOST_OTHERS];
        Arrays.setAll(others, i -> i < site.others().size() ? rows(i + 1, binding) : result);
        return new Output(result, others[0], others[1]);
    }

    /** The output, or from 1 on the others. */
    private Rows rows(int tensor, Binding binding) {
        View view = tensor == 0 ? site.output() : site.others().get(tensor - 1);
        return new Rows(binding.address(view), binding.size(pitches.get(tensor)) * Float.BYTES);
    }

    /** The result of one call, as a matrix whose columns are the channels. */
    final class Output {
        final Rows rows;
        private final Rows first;
        private final Rows second;

        private Output(Rows rows, Rows first, Rows second) {
            this.rows = rows;
            this.first = first;
            this.second = second;
        }

        /** The first of the other tensors that the epilogue reads, if it has any. */
        @Nullable
        Rows residual() {
            return site.others().isEmpty() ? null : first;
        }

        /** Finishes a block of the result in its place. */
        void finish(int row, int count, int column, int columns) {
            finish(rows.at(row, column), rows.pitch(), row, count, column, columns);
        }

        /** Finishes a block of the result that lies elsewhere for now. */
        void finish(long block, long pitch, int row, int count, int column, int columns) {
            if (kernel == null) {
                return;
            }
            long length = (long) columns * Float.BYTES;
            boolean joined = channels == 0
                    && (long) count * columns <= Code.LONGEST_SWEEP
                    && pitch == length
                    && first.pitch() == length
                    && second.pitch() == length;
            kernel.body.run(
                    block,
                    pitch,
                    joined ? 1 : count,
                    joined ? length * count : length,
                    perChannel + (long) column * Float.BYTES,
                    (long) channels * Float.BYTES,
                    first.at(row, column),
                    first.pitch(),
                    second.at(row, column),
                    second.pitch(),
                    0,
                    0);
        }
    }
}
