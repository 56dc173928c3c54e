package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cuda.compile.Function;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Window;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** Instances of the portable template for one product. Its sizes are arguments, so any input runs at once. */
final class PortableLauncher implements Launcher {
    private static final int FEWEST_STEPS_IN_A_SPLIT = 4;
    private static final int MOST_SPLITS = 16;

    /** A batch of matrices [row, k], as the template's struct of this name holds it. */
    private record Operand(
            ToLongFunction<Binding> address, Dim offset, Dim rowStride, Dim depthStride, List<Dim> batchStrides) {
        static Operand of(View view, Dim rowStride, Dim depthStride, List<Dim> batchStrides) {
            return new Operand(binding -> binding.address(view), view.offset(), rowStride, depthStride, batchStrides);
        }

        /** How it can be read, given that k comes in stretches of {@code run}. */
        String access(Dim run, int width) {
            boolean aligned = Indices.join(List.of(offset, rowStride, run), batchStrides).stream()
                    .allMatch(size -> size.isMultipleOf(width));
            return !depthStride.is(1) && rowStride.is(1)
                    ? "ALONG_ROWS"
                    : depthStride.is(1) && aligned ? "WIDE" : "ALONG_K";
        }
    }

    private final Product product;
    private final Format format;
    private final int multiprocessors;
    private final View input;
    private final List<View> results = new ArrayList<>();
    private final List<Dim> batch;
    private final Dim rows;
    private final Dim columns;
    private final Dim depth;
    private final Operand left;
    private final Operand right;
    private final long vectors;
    private final PortableTile large;
    private final Map<PortableTile, Function> kernels = new HashMap<>();

    PortableLauncher(Products products, Product product, Format format, Claim.Site site) {
        this.product = product;
        this.format = format;
        multiprocessors = products.chip().multiprocessors();
        input = site.inputs().getFirst();
        results.add(site.output());
        results.addAll(site.others());
        List<Dim> shape = site.output().shape();
        int axis = product.channelAxis();
        boolean batched = !product.isConvolution() && product.right().rank() > 2;
        batch = batched ? shape.subList(0, axis - 1) : List.of(Dim.of(product.groups()));
        rows = batched ? shape.get(axis - 1) : Dim.product(Indices.without(shape, axis));
        columns = shape.get(axis).floorDiv(product.groups());
        Dim channels = product.hasWeights()
                ? Dim.of(product.channels())
                : input.shape().get(axis);
        depth = channels.times(product.taps());
        left = batched
                ? Operand.of(
                        input,
                        input.strides().get(axis - 1),
                        input.strides().get(axis),
                        input.strides().subList(0, axis - 1))
                : Operand.of(input, input.rowPitch(axis, 1), Dim.ONE, List.of(channels));
        right = product.hasWeights() ? packed(products) : strided(site.inputs().get(1));
        boolean hasVectors = product.bias() != null || !site.perChannel().isEmpty();
        vectors = hasVectors
                ? products.upload().applyAsLong(Weights.vectors(product, site, (int)
                        shape.get(axis).value()))
                : 0;
        large = PortableTile.large(Axes.typicalCount(List.of(columns)));
        boolean fixed = shape.stream().allMatch(Dim::isConstant);
        for (PortableTile tile :
                fixed ? List.of(tile(new HostValues()::evaluate)) : List.of(PortableTile.SMALL, large)) {
            String source = defines(site, channels, tile).before(Templates.PORTABLE_PRODUCT);
            kernels.put(tile, products.library().template("portable_product", source, tile.sharedBytes()));
        }
    }

    private Operand strided(View view) {
        int last = view.rank() - 1;
        List<Dim> batchStrides = last == 1 ? List.of(Dim.ZERO) : view.strides().subList(0, last - 1);
        return Operand.of(view, view.strides().get(last), view.strides().get(last - 1), batchStrides);
    }

    /** Weights as [column][tap][channel], each column padded with zeros to whole 16-byte pieces. */
    private Operand packed(Products products) {
        long pitch = Math.ceilDiv(depth.value(), format.width()) * format.width();
        Weights weights = new Weights(product, format, pitch * product.columns());
        int channels = product.channels();
        int taps = product.taps();
        for (int column = 0, count = product.columns(); column < count; column++) {
            for (int tap = 0; tap < taps; tap++) {
                weights.copy(column, 0, channels, tap, column * pitch + (long) tap * channels);
            }
        }
        long address = products.upload().applyAsLong(weights.packed());
        return new Operand(_ -> address, Dim.ZERO, Dim.of(pitch), Dim.ONE, List.of(columns.times(pitch)));
    }

    private Defines defines(Claim.Site site, Dim channels, PortableTile tile) {
        List<Window.Axis> window = product.window(3);
        boolean paired = columns.isMultipleOf(2)
                && results.stream()
                        .allMatch(view -> view.pitch(product.channelAxis(), 2) != null
                                && pitch(view).isMultipleOf(2));
        return new Defines(format, site)
                .with("BM", tile.rows())
                .with("BN", tile.columns())
                .with("WARPS_M", tile.rowWarps())
                .with("WARPS_N", tile.columnWarps())
                .with("STAGES", tile.stages())
                .with("BATCH_AXES", batch.size())
                .with("LEFT", left.access(channels, format.width()))
                .with("RIGHT", right.access(product.hasWeights() ? Dim.ZERO : depth, format.width()))
                .with("CONSTANT_RIGHT", product.hasWeights())
                .with("WINDOWED", !product.isPointwise())
                .with(
                        "SPATIAL_AXES",
                        product.isPointwise() ? 0 : product.window().size())
                .with("CHANNELS", product.isPointwise() ? 1 : product.channels())
                .table("SIZE", window.stream().map(Window.Axis::size).toList())
                .table("STRIDE", window.stream().map(Window.Axis::stride).toList())
                .table("DILATION", window.stream().map(Window.Axis::dilation).toList())
                .with("BIASED", product.bias() != null)
                .with("PAIRED", paired);
    }

    private Dim pitch(View result) {
        return result.rowPitch(product.channelAxis(), 1);
    }

    private long tiles(PortableTile tile, ToLongFunction<Dim> sizes) {
        return tile.count(sizes.applyAsLong(Dim.product(batch)), sizes.applyAsLong(rows), sizes.applyAsLong(columns));
    }

    private PortableTile tile(ToLongFunction<Dim> sizes) {
        boolean fills =
                tiles(large, sizes) >= 2L * multiprocessors && sizes.applyAsLong(rows) > PortableTile.SMALL.rows();
        return fills ? large : PortableTile.SMALL;
    }

    @Override
    public Launch bind(Binding binding, Stream queue) {
        CudaStream stream = (CudaStream) queue;
        PortableTile tile = tile(binding::size);
        long tiles = tiles(tile, binding::size);
        long steps = Math.max(1, Math.ceilDiv(binding.size(depth), 4 * format.width()));
        // Few tiles would leave most of the GPU idle, so their depth is shared out too.
        long wanted = Math.min(2L * multiprocessors / tiles, steps / FEWEST_STEPS_IN_A_SPLIT);
        long stepsPerSplit = Math.ceilDiv(steps, Math.clamp(wanted, 1, MOST_SPLITS));
        long splits = Math.ceilDiv(steps, stepsPerSplit);

        LongStream.Builder problem = LongStream.builder();
        List.of(rows, columns, depth).forEach(size -> problem.add(binding.size(size)));
        problem.add(splits).add(stepsPerSplit);
        List<Dim> padding = product.window(3).stream().map(Window.Axis::before).toList();
        for (List<Dim> sizes : List.of(
                batch,
                product.spatial(input.shape(), 3),
                product.spatial(results.getFirst().shape(), 3),
                padding)) {
            sizes.forEach(size -> problem.add(binding.size(size)));
        }
        for (Operand operand : List.of(left, right)) {
            problem.add(operand.address.applyAsLong(binding));
            problem.add(binding.size(operand.rowStride)).add(binding.size(operand.depthStride));
            operand.batchStrides.forEach(stride -> problem.add(binding.size(stride)));
        }
        long groupWidth = product.isConvolution() ? binding.size(columns) : 0;
        for (View result : results) {
            long pitch = binding.size(pitch(result));
            problem.add(binding.address(result)).add(pitch);
            problem.add(product.isConvolution() ? groupWidth : binding.size(rows) * pitch);
        }
        problem.add(vectors).add(binding.size(columns) * product.groups()).add(groupWidth);
        long scratch = splits > 1 ? stream.scratch() : 0;
        problem.add(scratch).add(scratch + CudaStream.SCRATCH_BYTES);
        return new KernelLaunch(stream, Objects.requireNonNull(kernels.get(tile)), tiles * splits, tile.threads())
                .with(problem.build().toArray());
    }
}
