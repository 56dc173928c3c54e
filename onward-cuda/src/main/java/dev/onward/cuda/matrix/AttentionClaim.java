package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.cuda.compile.Function;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The offer of the attention template. The size of a head is compiled in, and all other sizes are arguments. */
record AttentionClaim(Library library, Pattern.Attention attention, Format format) implements Claim {
    private static final int WARPS = 4;
    private static final int QUERIES = 16 * WARPS;
    private static final int KEYS = 64;
    /** The deepest head whose tiles fit in the 64 KB of shared memory that every GPU has. */
    private static final int DEEPEST = 80;

    static boolean suits(Pattern.Attention attention) {
        return Stream.of(attention.queries().dim(3), attention.values().dim(3))
                .allMatch(depth ->
                        depth.isConstant() && depth.isMultipleOf(8) && depth.value() > 0 && depth.value() <= DEEPEST);
    }

    @Override
    public ElementType storage() {
        return format.storage();
    }

    @Override
    public int alignment() {
        return format.width();
    }

    @Override
    public List<Input> inputs() {
        return Stream.concat(
                        Stream.of(attention.queries(), attention.keys(), attention.values())
                                .map(tensor -> new Input(tensor, Arrangement.LINES)),
                        attention.scores().others().stream().map(mask -> new Input(mask, Arrangement.UNCONVERTED)))
                .toList();
    }

    @Override
    public boolean accepts(ScalarFunction epilogue) {
        return false;
    }

    @Override
    public Launcher compile(Site site) {
        Pointwise scores = attention.scores();
        long depth = attention.queries().dim(3).value();
        long valueDepth = attention.values().dim(3).value();
        String source = new Defines(
                        format,
                        ScalarFunction.of(scores.parameters(), scores.result()),
                        scores.others().size())
                .with("WARPS", WARPS)
                .with("DEPTH", depth)
                .with("VALUE_DEPTH", valueDepth)
                .with("ZERO_FOR_NAN", attention.zeroForNaN())
                .before(Templates.ATTENTION);
        int sharedBytes = (2 * KEYS + QUERIES) * pitch(depth) + 2 * KEYS * pitch(valueDepth);
        Function function = library.template("attention", source, sharedBytes);
        List<View> inputs = site.inputs();
        View output = site.output();
        return (binding, stream) -> {
            long heads = binding.size(output.shape().get(2));
            long queries = binding.size(output.shape().get(1));
            LongStream.Builder problem = LongStream.builder();
            problem.add(heads)
                    .add(queries)
                    .add(binding.size(inputs.get(1).shape().get(2)));
            inputs.subList(0, 3).forEach(view -> add(problem, binding, view, 0, 1, 2, 3));
            add(problem, binding, output, 0, 2, 1, 3);
            inputs.subList(3, inputs.size()).forEach(view -> add(problem, binding, view, 0, 1, 2, 3));
            // C has no empty arrays, so the structure ends in one mask more than there are.
            add(problem, binding, output, 0, 0, 0, 0);
            long blocks = binding.size(output.shape().getFirst()) * heads * Math.ceilDiv(queries, QUERIES);
            return new KernelLaunch((CudaStream) stream, function, blocks, 32 * WARPS)
                    .with(problem.build().toArray());
        };
    }

    private static int pitch(long depth) {
        return 32 * Math.ceilDiv((int) depth, 16) + 16;
    }

    private static void add(LongStream.Builder problem, Binding binding, View view, int... axes) {
        List<Dim> strides = view.strides();
        problem.add(binding.address(view));
        for (int axis : axes) {
            problem.add(binding.size(strides.get(axis)));
        }
    }
}
