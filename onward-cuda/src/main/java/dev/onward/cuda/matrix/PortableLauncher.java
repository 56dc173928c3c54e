package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Window;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;

/** Instances of the portable template for one product. Its sizes are arguments, so any input runs at once. */
final class PortableLauncher implements Launcher {
    /** Where sizes are free, the best tile for each of these numbers of rows is compiled. */
    private static final int[] TYPICAL_ROWS = {64, 1024, 1 << 16};

    /** The last tile may read this many columns past the end of a vector. */
    private static final int SLACK = 256;

    /** A batch of matrices [row, k], as the template's struct of this name holds it. */
    private record Operand(
            ToLongFunction<Binding> address, Dim offset, Dim rowStride, Dim depthStride, List<Dim> batchStrides) {
        static Operand of(View view, Dim rowStride, Dim depthStride, List<Dim> batchStrides) {
            return new Operand(binding -> binding.address(view), view.offset(), rowStride, depthStride, batchStrides);
        }

        /** How it can be read, given that k comes in stretches of {@code run}. */
        String access(Dim run, int width) {
            boolean aligned = Indices.join(List.of(offset, rowStride), batchStrides).stream()
                    .allMatch(size -> size.isMultipleOf(width));
            return !depthStride.is(1) && rowStride.is(1)
                    ? "ALONG_ROWS"
                    : depthStride.is(1) && aligned ? (run.isMultipleOf(width) ? "WIDE" : "RAGGED") : "ALONG_K";
        }
    }

    private final Products products;
    private final Product product;
    private final Format format;
    private final boolean triple;
    private final View input;
    private final List<Rows> results;
    private final List<Dim> divisors;
    private final List<Dim> image;
    private final List<Dim> batch;
    private final Dim rows;
    private final Dim columns;
    private final Dim depth;
    private final Operand left;
    private final Operand right;
    private final long vectors;
    private final Variants<PortableTile> kernels;

    PortableLauncher(PortableClaim claim, Claim.Site site) {
        products = claim.products();
        kernels = new Variants<>(products, "portable_product");
        product = claim.product();
        format = claim.format();
        input = site.inputs().getFirst();
        results = Indices.join(List.of(site.output()), site.others()).stream()
                .map(view -> Rows.of(view, claim, product))
                .toList();
        List<Dim> shape = site.output().shape();
        int axis = product.channelAxis();
        boolean batched = !product.isConvolution() && product.right().rank() > 2;
        batch = batched ? shape.subList(0, axis - 1) : List.of(Dim.of(product.groups()));
        divisors = Indices.join(batch, product.spatial(shape, 3));
        image = Indices.join(
                product.spatial(input.shape(), 3),
                product.window(3).stream().map(Window.Axis::before).toList());
        rows = batched ? shape.get(axis - 1) : product.rows();
        columns = shape.get(axis).floorDiv(product.groups());
        Dim channels = product.hasWeights()
                ? Dim.of(product.channels())
                : input.shape().get(axis);
        left = batched
                ? Operand.of(
                        input,
                        input.strides().get(axis - 1),
                        input.strides().get(axis),
                        input.strides().subList(0, axis - 1))
                : Operand.of(
                        input,
                        input.rowPitch(axis, claim.alignment()),
                        Dim.ONE,
                        List.of(product.groups() == 1 ? Dim.ZERO : channels));
        // Each tap starts on 16 bytes of its own, where the input's pixels do.
        Dim tapPitch =
                !product.isPointwise() && left.access(channels, format.width()).equals("RAGGED")
                        ? channels.ceilDiv(format.width()).times(format.width())
                        : channels;
        depth = tapPitch.times(product.taps());
        triple = format == Format.FP32
                && !claim.exact()
                && products.chip().hasFastTf32()
                && Dim.of(Products.SHALLOWEST_TRIPLE).isAtMost(depth);
        right = product.hasWeights()
                ? packed(tapPitch.value())
                : strided(site.inputs().get(1));

        boolean hasVectors = product.bias() != null || !site.perChannel().isEmpty();
        vectors = hasVectors
                ? products.upload(MemorySegment.ofArray(
                        Weights.vectors(product, site, (int) shape.get(axis).value(), SLACK)))
                : 0;
        for (PortableTile tile : tiles()) {
            String source = defines(site, claim.alignment(), tapPitch, tile).before(Templates.PORTABLE_PRODUCT);
            kernels.add(tile, source, tile.sharedBytes());
        }
    }

    private List<PortableTile> tiles() {
        Chip chip = products.chip();
        long deepest = depth.isConstant() ? depth.value() : Integer.MAX_VALUE;
        List<PortableTile> fitting =
                PortableTile.fitting(chip, format, deepest * format.storage().bytes());
        if (depth.isConstant() && results.getFirst().view().shape().stream().allMatch(Dim::isConstant)) {
            PortableWork work = work(new HostValues()::evaluate);
            return products.choices().shortlist(work::toString, work.choices(fitting, chip)).stream()
                    .map(PortableTile.Split::tile)
                    .distinct()
                    .toList();
        }
        return Arrays.stream(TYPICAL_ROWS)
                .mapToObj(count -> work(size -> size.isConstant() ? size.value() : size.equals(rows) ? count : 128))
                .map(work -> work.choices(fitting, chip).getFirst().tile())
                .distinct()
                .toList();
    }

    private PortableWork work(ToLongFunction<Dim> size) {
        return new PortableWork(
                format,
                triple,
                batch.stream().mapToLong(size).reduce(1, Math::multiplyExact),
                size.applyAsLong(rows),
                size.applyAsLong(columns),
                size.applyAsLong(depth),
                product.taps(),
                results.size() - 1);
    }

    private Operand strided(View view) {
        int last = view.rank() - 1;
        List<Dim> batchStrides = last == 1 ? List.of(Dim.ZERO) : view.strides().subList(0, last - 1);
        return Operand.of(view, view.strides().get(last), view.strides().get(last - 1), batchStrides);
    }

    /** Weights as [column][tap][channel], each column padded with zeros to whole 16-byte pieces. */
    private Operand packed(long tapPitch) {
        long pitch = Math.ceilDiv(depth.value(), format.width()) * format.width();
        Weights weights = new Weights(format, pitch * product.columns());
        Weights.Source source = weights.from(product);
        int channels = product.channels();
        int taps = product.taps();
        for (int column = 0, count = product.columns(); column < count; column++) {
            for (int tap = 0; tap < taps; tap++) {
                source.copy(column, 0, channels, tap, column * pitch + tap * tapPitch);
            }
        }
        long address = products.upload(weights.packed());
        return new Operand(_ -> address, Dim.ZERO, Dim.of(pitch), Dim.ONE, List.of(columns.times(pitch)));
    }

    private Defines defines(Claim.Site site, int alignment, Dim tapPitch, PortableTile tile) {
        List<Window.Axis> window = product.window(3);
        boolean windowed = !product.isPointwise();
        int run = format.width();
        while (run > alignment && !isAligned(run)) {
            run /= 2;
        }
        return new Defines(format, site)
                .with("BM", tile.rows())
                .with("BN", tile.columns())
                .with("ROW_BYTES", tile.rowBytes())
                .with("WARPS_M", tile.rowWarps())
                .with("WARPS_N", tile.columnWarps())
                .with("WARPS_K", tile.depthWarps())
                .with("STAGES", tile.stages())
                .with("TRIPLE", triple)
                .with("BATCH_AXES", batch.size())
                .with("LEFT", left.access(product.hasWeights() ? Dim.of(product.channels()) : depth, format.width()))
                .with("RIGHT", right.access(product.hasWeights() ? Dim.ZERO : depth, format.width()))
                .with("CONSTANT_RIGHT", product.hasWeights())
                .with("WINDOWED", windowed)
                .with("SPATIAL_AXES", windowed ? product.window().size() : 0)
                .with("CHANNELS", windowed ? product.channels() : 1)
                .with("TAP_PITCH", windowed ? tapPitch.value() : 1)
                .table("SIZE", window.stream().map(Window.Axis::size).toList())
                .table("STRIDE", window.stream().map(Window.Axis::stride).toList())
                .table("DILATION", window.stream().map(Window.Axis::dilation).toList())
                .with("BIASED", product.bias() != null)
                .with("RUN", run);
    }

    private boolean isAligned(int run) {
        return columns.isMultipleOf(run)
                && results.stream()
                        .allMatch(result -> result.view().pitch(product.channelAxis(), run) != null
                                && result.pitch().isMultipleOf(run));
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        PortableWork work = work(binding::size);
        return products.launch(
                work::toString,
                work.choices(kernels.tiles(), products.chip()),
                choice -> launch(binding, (CudaStream) stream, work, choice));
    }

    private KernelLaunch launch(Binding binding, CudaStream stream, PortableWork work, PortableTile.Split choice) {
        PortableTile tile = choice.tile();
        long blocks = work.tiles(tile) * choice.splits();
        Words problem = new Words()
                .add(work.rows(), work.columns(), work.depth(), Math.ceilDiv(work.steps(tile), choice.splits()))
                .divisor(choice.splits())
                .divisor(Math.ceilDiv(work.columns(), tile.columns()))
                .divisor(Math.ceilDiv(work.rows(), tile.rows()));
        divisors.forEach(size -> problem.divisor(binding.size(size)));
        image.forEach(size -> problem.add(binding.size(size)));
        for (Operand operand : List.of(left, right)) {
            problem.add(operand.address.applyAsLong(binding));
            problem.add(binding.size(operand.rowStride), binding.size(operand.depthStride));
            operand.batchStrides.forEach(stride -> problem.add(binding.size(stride)));
        }
        long groupWidth = product.isConvolution() ? work.columns() : 0;
        for (Rows result : results) {
            long pitch = result.pitch(binding);
            problem.add(result.address(binding), pitch, product.isConvolution() ? groupWidth : work.rows() * pitch);
        }
        long scratch = choice.splits() > 1 ? stream.scratch() : 0;
        problem.add(
                vectors, work.columns() * product.groups(), groupWidth, scratch, scratch + CudaStream.SCRATCH_BYTES);
        return kernels.launch(tile, stream, blocks, tile.threads()).with(problem.toArray());
    }
}
