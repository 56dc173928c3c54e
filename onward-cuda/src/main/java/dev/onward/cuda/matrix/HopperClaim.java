package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.cuda.compile.Function;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The offer of the Hopper template, which is compiled for one layer's exact sizes. */
record HopperClaim(Products products, Product product, Format format, HopperLayer layer) implements Claim {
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
        return List.of(new Input(product.left(), true));
    }

    @Override
    public boolean accepts(ScalarFunction epilogue) {
        return true;
    }

    @Override
    public Launcher compile(Site site) {
        HopperTile tile = new HopperTiling(
                        layer,
                        site.others().size(),
                        site.epilogue().body().size(),
                        products.chip().multiprocessors())
                .choices()
                .getFirst();
        HopperTile.Shape shape = tile.shape();
        int packedColumns = Math.ceilDiv(layer.columns(), shape.columns()) * shape.columns();
        long weights = products.upload().applyAsLong(pack(packedColumns));
        long vectors = products.upload().applyAsLong(Weights.vectors(product, site, packedColumns));
        Function function = products.library().template("hopper_product", source(site, tile), tile.sharedBytes());
        View input = site.inputs().getFirst();
        long pitchBytes = 2 * pitch(input);
        List<View> results = Indices.join(List.of(site.output()), site.others());
        HopperLayer sizes = layer;
        return (binding, queue) -> {
            CudaStream stream = (CudaStream) queue;
            return new KernelLaunch(stream, function, (long) tile.clusters() * shape.split(), shape.threads())
                    .with(TensorMaps.of(stream.gpu(), sizes, shape, binding.address(input), pitchBytes))
                    .with(weights)
                    .with(vectors)
                    .with(results.stream().mapToLong(binding::address).toArray());
        };
    }

    private long pitch(View view) {
        return view.rowPitch(product.channelAxis(), alignment()).value();
    }

    /** See the template for the order. */
    private MemorySegment pack(int packedColumns) {
        int depth = layer.blockDepth();
        int piecesInARow = depth / 8;
        int taps = layer.taps();
        Weights weights = new Weights(product, format, (long) layer.channelBlocks() * taps * packedColumns * depth);
        for (int column = 0, columns = product.columns(); column < columns; column++) {
            int row = column / 32 * 32 + column / 2 % 4 * 8 + column / 8 % 4 * 2 + column % 2;
            for (int channel = 0; channel < layer.channels(); channel += 8) {
                for (int tap = 0; tap < taps; tap++) {
                    long piece = (((long) (channel / depth) * taps + tap) * packedColumns + row) * piecesInARow
                            + channel % depth / 8;
                    long swizzled = piece ^ ((piece >> 3) & (piecesInARow - 1));
                    weights.copy(column, channel, Math.min(8, layer.channels() - channel), tap, 8 * swizzled);
                }
            }
        }
        return weights.packed();
    }

    private String source(Site site, HopperTile tile) {
        HopperTile.Shape shape = tile.shape();
        Defines defines = new Defines(format, site)
                .with("BATCH", layer.batch())
                .with("CIN", layer.channelBlocks() * layer.blockDepth())
                .with("COUT", layer.columns())
                .with("PLAIN", layer.plain())
                .with("OUT_PITCH", pitch(site.output()))
                .table("OTHER_PITCH", site.others().stream().map(this::pitch).toList())
                .with("WGS", shape.warpgroups())
                .with("MI", shape.blocksPerGroup())
                .with("BN", shape.columns())
                .with("BK", layer.blockDepth())
                .with("A_STAGES", tile.inputStages())
                .with("B_STAGES", tile.weightStages())
                .with("RESIDENT", tile.resident())
                .with("SPLIT", shape.split())
                .with("HALO", shape.halo())
                .with("GRID", tile.clusters())
                .with("OCC", shape.occupancy())
                .with("SHARED_BYTES", tile.sharedBytes());
        define(defines, "H", layer.down());
        define(defines, "W", layer.across());
        int count = shape.columns() / 2;
        String type = format == Format.FP16 ? "f16" : "bf16";
        String instruction = "wgmma.mma_async.sync.aligned.m64n" + shape.columns() + "k16.f32." + type + "." + type
                + " {" + list(count, i -> "%" + i) + "}, %" + count + ", %" + (count + 1) + ", 1, 1, 1, 0, 0;";
        return defines.with("WGMMA", '"' + instruction + '"')
                .with("ACC(d)", list(count, i -> "\"+f\"(d[" + i + "])"))
                .before(Templates.HOPPER_PRODUCT);
    }

    private static void define(Defines defines, String axis, HopperLayer.Span span) {
        defines.with(axis, span.input())
                .with("O" + axis, span.output())
                .with("K" + axis, span.size())
                .with("STRIDE_" + axis, span.stride())
                .with("DILATION_" + axis, span.dilation())
                .with("PAD_" + axis, span.padding());
    }

    private static String list(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(","));
    }
}
