package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Pointwise;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import java.util.Collection;
import java.util.List;
import java.util.function.ToLongFunction;

/** Instances of the attention template for one layer. */
final class AttentionLauncher implements Launcher {
    private final Products products;
    private final List<View> inputs;
    private final View output;
    private final Format format;
    private final Variants<AttentionTile> kernels;

    private record Work(long heads, long queries, long keys, long depth, int masks) {}

    AttentionLauncher(AttentionClaim claim, Claim.Site site) {
        products = claim.products();
        kernels = new Variants<>(products, "attention");
        format = claim.format();
        products.walksForwards();
        inputs = site.inputs();
        output = site.output();
        Pointwise scores = claim.attention().scores();
        int depth = (int) inputs.getFirst().shape().get(3).value();
        int valueDepth = (int) output.shape().get(3).value();
        List<AttentionTile> tiles =
                AttentionTile.fitting(products.chip(), depth, valueDepth, products.usesHopper() && isMappable());
        if (inputs.stream().flatMap(view -> view.shape().stream()).allMatch(Dim::isConstant)) {
            Work work = work(new HostValues()::evaluate);
            tiles = products.choices().shortlist(work::toString, rank(tiles, work));
        } else {
            tiles = tiles.subList(0, Math.min(2, tiles.size()));
        }
        List<Integer> hasRows = inputs.stream()
                .skip(3)
                .map(mask -> mask.strides().get(2).is(0) ? 0 : 1)
                .toList();
        for (AttentionTile tile : tiles) {
            String source = new Defines(format)
                    .function("epilogue", ScalarFunction.of(scores.parameters(), scores.result()))
                    .with("OTHERS", scores.others().size())
                    .table("MASK_HAS_ROWS", hasRows)
                    .with("QUERY_WARPS", tile.queryWarps())
                    .with("MI", tile.blocksInAWarp())
                    .with("KEY_WARPS", tile.keyWarps())
                    .with("WARP_KEYS", tile.keysInAWarp())
                    .with("STAGES", tile.stages())
                    .with("DEPTH", depth)
                    .with("VALUE_DEPTH", valueDepth)
                    .with("ZERO_FOR_NAN", claim.attention().zeroForNaN())
                    .with("BULK", tile.means() != AttentionTile.Means.PORTABLE)
                    .with("WARPGROUPS", tile.means() == AttentionTile.Means.WARPGROUPS)
                    .with("SHARED_BYTES", tile.sharedBytes(depth, valueDepth))
                    .wgmma("SCORES_", tile.keysInAWarp(), Defines.Operands.LEFT_IN_REGISTERS)
                    .wgmma("VALUES_", AttentionTile.PANEL, Defines.Operands.RIGHT_TRANSPOSED)
                    .before(Templates.ATTENTION);
            kernels.add(tile, source, tile.sharedBytes(depth, valueDepth));
        }
    }

    /** TMA takes no negative stride, and rows that repeat would not end in zeros. */
    private boolean isMappable() {
        return inputs.subList(0, 3).stream()
                .map(View::strides)
                .allMatch(strides -> strides.stream().allMatch(Dim.ZERO::isAtMost) && Dim.ZERO.isBelow(strides.get(2)));
    }

    private Work work(ToLongFunction<Dim> size) {
        List<Dim> shape = output.shape();
        return new Work(
                size.applyAsLong(shape.get(0)) * size.applyAsLong(shape.get(2)),
                size.applyAsLong(shape.get(1)),
                size.applyAsLong(inputs.get(1).shape().get(2)),
                size.applyAsLong(shape.get(3)),
                inputs.size() - 3);
    }

    private List<AttentionTile> rank(Collection<AttentionTile> tiles, Work work) {
        return Products.rank(
                tiles,
                tile -> tile.cycles(
                        work.heads, work.queries, work.keys, products.chip().multiprocessors()));
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Work work = work(binding::size);
        Words problem = new Words().add(binding.size(output.shape().get(2)), work.queries, work.keys);
        inputs.subList(0, 3).forEach(view -> add(problem, binding, view, 0, 1, 2, 3));
        add(problem, binding, output, 0, 2, 1, 3);
        inputs.subList(3, inputs.size()).forEach(view -> add(problem, binding, view, 0, 1, 2, 3));
        // C has no empty arrays, so the structure ends in one mask more than there are.
        long[] words = problem.add(new long[5]).toArray();
        return products.launch(
                work::toString,
                rank(kernels.tiles(), work),
                tile -> kernels.launch(tile, stream, tile.blocks(work.heads, work.queries), tile.threads())
                        .with(maps(binding, (CudaStream) stream, tile))
                        .with(words));
    }

    /** An axis that repeats has one position in its map. So has an empty one, which the kernel never loads. */
    private long[] maps(Binding binding, CudaStream stream, AttentionTile tile) {
        if (tile.means() == AttentionTile.Means.PORTABLE) {
            return new long[1];
        }
        Words maps = new Words();
        for (int tensor = 0; tensor < 3; tensor++) {
            View view = inputs.get(tensor);
            long[] sizes = {binding.size(view.shape().get(3)), 1, 1, 1};
            long[] strideBytes = {16, 16, 16};
            for (int axis = 1; axis < 4; axis++) {
                long stride = binding.size(view.strides().get(3 - axis));
                if (stride > 0) {
                    sizes[axis] = Math.max(1, binding.size(view.shape().get(3 - axis)));
                    strideBytes[axis - 1] = 2 * stride;
                }
            }
            int rows = tensor == 0 ? tile.queries() : tile.keysInAWarp();
            maps.add(TensorMaps.tiled(
                    stream, format, binding.address(view), sizes, strideBytes, AttentionTile.PANEL, rows));
        }
        return maps.toArray();
    }

    private static void add(Words problem, Binding binding, View view, int... axes) {
        problem.add(binding.address(view));
        for (int axis : axes) {
            problem.add(binding.size(view.strides().get(axis)));
        }
    }
}
