package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cuda.emit.Templates;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Window;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Instances of the depthwise template for one layer. Its sizes are arguments, so any input runs at once. */
final class DepthwiseLauncher implements Launcher {
    private static final int CHUNK = 32;

    private final Products products;
    private final List<Window.Axis> window;
    private final List<Rows> tensors;
    private final View output;
    private final List<Dim> sizes;
    private final int chunks;
    private final int depth;
    private final long[] constants = new long[3];
    private final Variants<DepthwiseTile> kernels;

    /** Without a {@code first} convolution, its site is the layer's own. */
    DepthwiseLauncher(DepthwiseClaim claim, Claim.Site site, @Nullable Product first, Claim.Site firstSite) {
        Product product = claim.product();
        products = claim.products();
        kernels = new Variants<>(products, "depthwise");
        products.walksForwards();
        window = product.window(2);
        View input = firstSite.inputs().getFirst();
        output = site.output();
        sizes = Indices.join(product.spatial(input.shape(), 2), product.spatial(output.shape(), 2));
        tensors = List.of(Rows.of(input, claim, product), Rows.of(output, claim, product));
        chunks = Math.ceilDiv(product.columns(), CHUNK);
        depth = first == null ? 0 : first.channels();
        constants[0] = products.upload(inChunks(Indices.join(taps(product), Weights.vectorsOf(product, site))));
        if (first != null) {
            constants[1] = products.upload(packed(first, claim.format()));
            constants[2] = products.upload(inChunks(Weights.vectorsOf(first, firstSite)));
        }
        List<DepthwiseTile> fitting = DepthwiseTile.fitting(window);
        ToLongFunction<Dim> fixed = new HostValues()::evaluate;
        for (DepthwiseTile tile : output.shape().stream().allMatch(Dim::isConstant)
                ? products.choices().shortlist(() -> layer(fixed), rank(fitting, fixed))
                : fitting.subList(0, Math.min(fitting.size(), window.getFirst().size() == 1 ? 3 : 2))) {
            int sharedBytes = (int) tile.sharedBytes(window, site.perChannel().size());
            Defines defines = new Defines(claim.format(), site)
                    .function("first_epilogue", firstSite.epilogue())
                    .with("FIRST_VECTORS", firstSite.perChannel().size())
                    .with("DEPTH", depth)
                    .with("TH", tile.height())
                    .with("TW", tile.width())
                    .with("RUN", tile.run())
                    .with("SHARED_BYTES", sharedBytes);
            for (int i = 0; i < 2; i++) {
                Window.Axis axis = window.get(i);
                defines.window(i == 0 ? "H" : "W", axis.size(), axis.stride(), axis.dilation());
            }
            kernels.add(tile, defines.before(Templates.DEPTHWISE), sharedBytes);
        }
    }

    private static List<float[]> taps(Product product) {
        float[] filters = product.right().tensor().toFloatArray();
        float[][] taps = new float[product.taps()][product.columns()];
        for (int at = 0; at < filters.length; at++) {
            taps[at % taps.length][at / taps.length] = filters[at];
        }
        return List.of(taps);
    }

    private MemorySegment inChunks(List<float[]> vectors) {
        float[] all = new float[chunks * vectors.size() * CHUNK];
        for (int v = 0; v < vectors.size(); v++) {
            for (int channel = 0; channel < vectors.get(v).length; channel++) {
                all[(channel / CHUNK * vectors.size() + v) * CHUNK + channel % CHUNK] = vectors.get(v)[channel];
            }
        }
        return MemorySegment.ofArray(all);
    }

    private MemorySegment packed(Product first, Format format) {
        long pitch = Math.ceilDiv(depth, 32) * 32L;
        Weights weights = new Weights(format, pitch * chunks * CHUNK);
        Weights.Source source = weights.from(first);
        for (int column = 0; column < first.columns(); column++) {
            source.copy(column, 0, depth, 0, column * pitch);
        }
        return weights.packed();
    }

    private String layer(ToLongFunction<Dim> size) {
        return "depthwise " + output.shape().stream().map(size::applyAsLong).toList() + " after " + depth + " "
                + window;
    }

    private List<DepthwiseTile> rank(Collection<DepthwiseTile> tiles, ToLongFunction<Dim> size) {
        long planes = chunks * size.applyAsLong(output.shape().getFirst());
        long down = size.applyAsLong(sizes.get(2));
        long across = size.applyAsLong(sizes.get(3));
        return Products.rank(
                tiles,
                tile -> tile.cycles(
                        window, depth, planes, down, across, products.chip().multiprocessors()));
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        return products.launch(
                () -> layer(binding::size),
                rank(kernels.tiles(), binding::size),
                tile -> launch(binding, (CudaStream) stream, tile));
    }

    private KernelLaunch launch(Binding binding, CudaStream stream, DepthwiseTile tile) {
        long down = Math.ceilDiv(binding.size(sizes.get(2)), tile.height());
        long across = Math.ceilDiv(binding.size(sizes.get(3)), tile.width());
        Words problem = new Words().divisor(chunks).divisor(across).divisor(down);
        problem.add(binding.size(output.shape().get(1)));
        sizes.forEach(size -> problem.add(binding.size(size)));
        window.forEach(axis -> problem.add(binding.size(axis.before())));
        tensors.forEach(rows -> problem.add(rows.address(binding), rows.pitch(binding)));
        long blocks = binding.size(output.shape().getFirst()) * down * across * chunks;
        return kernels.launch(tile, stream, blocks, tile.threads())
                .with(problem.add(constants).toArray());
    }
}
