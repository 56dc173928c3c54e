package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.kernel.ScalarFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Attention, a few queries of one head at a time, so that their scores never leave the cache. */
final class AttentionLauncher implements Launcher {
    /** What the scores of a block should fit in, if its rows are not too long for that. */
    private static final int SCORE_BYTES = 24 << 10;

    private static final int FEWEST_ROWS = 24;
    private static final int TASKS_PER_THREAD = 2;
    private static final int FIRST_MASK = 3;

    private final Toolbox tools;
    private final Claim.Site site;
    private final int masks;
    private final MicroKernel score;
    private final MicroKernel softmax;
    private final List<MicroKernel> kernels;

    AttentionLauncher(Toolbox tools, Pattern.Attention attention, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        masks = attention.scores().others().size();
        score = MicroKernel.of(new Epilogue.Apply(scores(attention), masks), tools.target);
        softmax = MicroKernel.of(new Softmax(attention.zeroForNaN()), tools.target);
        List<MicroKernel> own =
                new ArrayList<>(tools.gemm.kernels(attention.keys().dim(2)));
        own.addAll(tools.gemm.kernels(attention.values().dim(3)));
        own.addAll(List.of(score, softmax));
        kernels = tools.prepare(own);
    }

    static boolean suits(Pattern.Attention attention) {
        Dim depth = attention.queries().dim(3);
        return CpuClaim.isFloat(attention.queries())
                && depth.isConstant()
                && !depth.is(0)
                && depth.value() <= Depth.MOST_TERMS
                && attention.scores().others().size() <= Epilogue.Apply.MOST_OTHERS
                && VectorInstructions.supports(scores(attention));
    }

    /** The queries, the keys, the values and then the masks. */
    static List<Claim.Input> inputs(Pattern.Attention attention) {
        List<Claim.Input> inputs = new ArrayList<>(List.of(
                new Claim.Input(attention.queries(), Claim.Arrangement.LINES),
                new Claim.Input(attention.keys(), false),
                new Claim.Input(attention.values(), false)));
        attention.scores().others().forEach(mask -> inputs.add(new Claim.Input(mask, false)));
        return inputs;
    }

    private static ScalarFunction scores(Pattern.Attention attention) {
        return ScalarFunction.of(
                attention.scores().parameters(), attention.scores().result());
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        List<Strided> inputs =
                site.inputs().stream().map(view -> Strided.of(view, binding)).toList();
        Strided queries = inputs.getFirst();
        double work = (double) queries.count(0, 3)
                * inputs.get(1).size(2)
                * (queries.size(3) + inputs.get(2).size(3) + 32.0);
        Job job = tools.job(stream, binding, site, kernels, work);
        Heads heads = new Heads(job, inputs, Strided.of(site.output(), binding));
        return job.then(queries.count(0, 2) * heads.parts, heads);
    }

    private final class Heads implements Tasks {
        private final List<Strided> inputs;
        private final Strided queries;
        private final Strided output;
        private final int keys;
        private final int width;
        private final Depth depth;

        /** The tasks that share a head, each of which packs its keys and values. */
        private final int parts;

        private final int height;
        private final long pitch;
        private final Panels keyPanels;
        private final Panels valuePanels;
        private final Terms features;
        private final Terms[] weights;
        private final long queryList;
        private final long weightList;
        private final long zeros;
        private final long hidden;
        private final Job.Scratch packedKeys;
        private final Job.Scratch packedValues;

        /** A block of scores, and then one for each mask that has to be copied. */
        private final Job.Scratch blocks;

        Heads(Job job, List<Strided> inputs, Strided output) {
            this.inputs = inputs;
            this.output = output;
            queries = inputs.getFirst();
            Strided k = inputs.get(1);
            Strided v = inputs.get(2);
            keys = k.size(2);
            width = v.size(3);
            depth = Depth.of(keys);
            long length = (long) tools.target.padded(keys) * Float.BYTES;
            long breadth = (long) tools.target.padded(width) * Float.BYTES;
            pitch = Native.pitch(length + tools.target.vectorBytes());
            height = Math.max(FEWEST_ROWS, (int) (SCORE_BYTES / pitch) / Gemm.ROWS * Gemm.ROWS);
            parts = parts(queries.count(0, 2), job.threads());
            keyPanels = new Panels.Unpacked(tools, head -> start(k, head), row -> row * k.stride(3), k.stride(2));
            valuePanels = new Panels.Unpacked(tools, head -> start(v, head), row -> row * v.stride(2), v.stride(3));
            features = Terms.adjacent(job, 0, queries.size(3));
            weights = new Terms[depth.blocks()];
            Arrays.setAll(weights, block -> Terms.adjacent(job, 0, depth.length(block)));
            queryList = RowList.even(job, height, queries.stride(2), pitch);
            weightList = RowList.even(job, height, pitch, output.stride(1));
            zeros = job.filled(Math.max(length, breadth), 0);
            hidden = job.filled(tools.target.vectorBytes(), Float.NEGATIVE_INFINITY);
            packedKeys = job.perThread(length * queries.size(3));
            packedValues = job.perThread(breadth * keys);
            blocks = job.perThread(pitch * height * (1 + masks));
        }

        /** The fewest that give each thread the same number of tasks, or several. */
        private int parts(int heads, int threads) {
            int count = 1;
            while (count < queries.size(2) / FEWEST_ROWS
                    && (long) heads * count % threads != 0
                    && (long) heads * count < (long) TASKS_PER_THREAD * threads) {
                count++;
            }
            return count;
        }

        private static long start(Strided tensor, int head) {
            return tensor.address + tensor.offset(head, 0, 2);
        }

        @Override
        public void run(int task, int thread) {
            int head = task / parts;
            int first = Gemm.blockStart(queries.size(2), task % parts, parts);
            int end = Gemm.blockStart(queries.size(2), task % parts + 1, parts);
            long results = output.address
                    + head / queries.size(1) * output.stride(0)
                    + head % queries.size(1) * output.stride(2);
            if (keys == 0) {
                tools.copier.zero(results + first * output.stride(1), output.stride(1), end - first, width);
                return;
            }
            long k = keyPanels.panels(head, 0, features.depth(), 0, keys, packedKeys.address(thread));
            for (int block = 0; block < weights.length; block++) {
                valuePanels.panels(head, depth.start(block), depth.length(block), 0, width, values(block, thread));
            }
            long scores = blocks.address(thread);
            for (int row = first; row < end; row += height) {
                int rows = Math.min(height, end - row);
                long q = start(queries, head) + row * queries.stride(2);
                tools.gemm.multiply(q, queryList, rows, features, k, keys, zeros, scores, null);
                weigh(scores, head, row, rows);
                for (int block = 0; block < weights.length; block++) {
                    tools.gemm.multiply(
                            scores + (long) depth.start(block) * Float.BYTES,
                            weightList,
                            rows,
                            weights[block],
                            values(block, thread),
                            width,
                            block == 0 ? zeros : Multiplier.ONWARD,
                            results + row * output.stride(1),
                            null);
                }
            }
        }

        private long values(int block, int thread) {
            return packedValues.address(thread) + (long) depth.start(block) * tools.target.padded(width) * Float.BYTES;
        }

        /** Turns products into weights. */
        private void weigh(long scores, int head, int row, int rows) {
            long length = (long) keys * Float.BYTES;
            score.body.run(
                    scores,
                    pitch,
                    rows,
                    length,
                    0,
                    0,
                    mask(0, scores, head, row, rows),
                    maskPitch(0),
                    mask(1, scores, head, row, rows),
                    maskPitch(1),
                    mask(2, scores, head, row, rows),
                    maskPitch(2));
            tools.copier.copy(hidden, 0, scores + length, pitch, rows, tools.target.padded(keys) - keys);
            softmax.body.run(scores, pitch, rows, length, 0, 0, 0, 0, 0, 0, 0, 0);
        }

        private boolean isInPlace(int mask) {
            return inputs.get(FIRST_MASK + mask).stride(3) == Float.BYTES;
        }

        private long maskPitch(int mask) {
            return mask < masks && isInPlace(mask)
                    ? inputs.get(FIRST_MASK + mask).stride(2)
                    : pitch;
        }

        private long mask(int mask, long scores, int head, int row, int rows) {
            if (mask >= masks) {
                return 0;
            }
            Strided tensor = inputs.get(FIRST_MASK + mask);
            long source = start(tensor, head) + row * tensor.stride(2);
            if (isInPlace(mask)) {
                return source;
            }
            long copy = scores + (mask + 1) * pitch * height;
            for (int i = 0; i < rows; i++) {
                tools.copier.move(source + i * tensor.stride(2), tensor.stride(3), copy + i * pitch, Float.BYTES, keys);
            }
            return copy;
        }
    }
}
