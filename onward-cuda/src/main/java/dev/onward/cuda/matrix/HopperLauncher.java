package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Dim;
import dev.onward.ir.Sizes;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Instances of the Hopper template for one group of products. */
final class HopperLauncher implements Launcher {
    /** Where the rows or the images are free, the best tile for each of these is compiled. Any tile takes any number. */
    private static final int[] TYPICAL_ROWS = {64, 192, 768, 4096};

    private static final int[] TYPICAL_IMAGES = {1, 32};

    /** Transformers repeat a few layers many times, so more of their tiles are worth trying. */
    private static final int CANDIDATES_FOR_A_MATRIX = 48;

    private final HopperGroup<HopperClaim> claims;
    private final HopperGroup<Claim.Site> sites;
    private final Products products;
    private final HopperWork work;
    private final Dim count;
    private final HopperGroup<Rows> inputs;
    private final List<Rows> outputs;
    private final List<Rows> others;
    private final List<Boolean> stored;
    private final boolean reversed;
    private final long[] constants = new long[4];
    private final Variants<HopperTile> kernels;

    /** For each of the group's parts, {@code stored} says whether its output has memory. */
    HopperLauncher(HopperGroup<HopperClaim> group, HopperGroup<Claim.Site> sites, List<Boolean> stored) {
        Claim.Site site = sites.first();
        this.claims = group;
        this.sites = sites;
        products = group.first().products();
        kernels = new Variants<>(products, "hopper_product");
        work = HopperWork.of(
                group,
                site.others().size(),
                site.perChannel().size(),
                site.epilogue().body().size(),
                site.sumsRead() != null);
        count = HopperLayer.count(group.first().product());
        inputs = sites.map(each -> rows(each.inputs().getFirst()));
        outputs = sites.parts().stream().map(each -> rows(each.output())).toList();
        others = group.shortcut() == null
                ? site.others().stream().map(this::rows).toList()
                : List.of();
        reversed = products.nextDirection();
        this.stored = stored;
        constants[0] = products.upload(HopperWeights.main(group, work));

        constants[2] = products.upload(HopperWeights.vectors(group, work, site));
        if (!group.next().isEmpty()) {
            constants[1] = products.upload(HopperWeights.next(group, work));
            constants[3] = products.upload(HopperWeights.nextBias(group, work));
        }
        List<HopperTile> tiles = count.isConstant()
                ? shortlist()
                : typicalCounts()
                        .mapToObj(typical ->
                                tiling(work.withCount(typical)).choices().getFirst())
                        .toList();
        for (HopperTile tile : tiles) {
            kernels.add(tile, source(tile), tile.sharedBytes());
        }
    }

    private List<HopperTile> shortlist() {
        List<HopperTile> ranked = tiling(work).choices();
        return claims.first().product().isConvolution()
                ? products.choices().shortlist(work::toString, ranked)
                : products.choices().shortlist(work::toString, ranked, CANDIDATES_FOR_A_MATRIX);
    }

    private LongStream typicalCounts() {
        Product product = claims.first().product();
        if (!product.isConvolution()) {
            return Arrays.stream(TYPICAL_ROWS).asLongStream();
        }
        long each = product.isPointwise()
                ? Dim.product(Indices.from(product.output().shape(), 2)).value()
                : 1;
        return Arrays.stream(TYPICAL_IMAGES).mapToLong(images -> Math.min(images * each, Sizes.LIMIT));
    }

    private HopperTiling tiling(HopperWork sized) {
        return new HopperTiling(sized, products.chip());
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        HopperWork sized = count.isConstant() ? work : work.withCount(binding.size(count));
        return products.launch(
                sized::toString,
                tiling(sized).rank(kernels.tiles()),
                tile -> launch(binding, (CudaStream) stream, sized.layer(), tile));
    }

    private KernelLaunch launch(Binding binding, CudaStream stream, HopperLayer layer, HopperTile tile) {
        Claim.Site site = sites.first();
        long blocks = tile.blocks(layer, products.chip().multiprocessors());
        Words problem = new Words()
                .add(layer.rows(tile.shape().halo()), tile.shape().rowBlocks(layer), reversed ? 1 : 0)
                .add(constants)
                .add(address(binding, site.sumsRead()), address(binding, site.sumsWritten()));
        for (int part = 0; part < stored.size(); part++) {
            Rows output = outputs.get(part);
            problem.add(stored.get(part) ? output.address(binding) : 0, layer.elementBytes() * output.pitch(binding));
        }
        others.forEach(other -> problem.add(other.address(binding), layer.elementBytes() * other.pitch(binding)));
        long[] input = map(binding, stream, layer, tile, inputs.first());
        return kernels.launch(tile, stream, blocks, tile.threads())
                .with(input)
                .with(
                        claims.shortcut() == null || inputs.shortcut() == null
                                ? input
                                : map(
                                        binding,
                                        stream,
                                        claims.shortcut()
                                                .layer()
                                                .withCount(binding.size(HopperLayer.count(
                                                        claims.shortcut().product()))),
                                        tile,
                                        inputs.shortcut()))
                .with(problem.add(0, 0).toArray());
    }

    private static long address(Binding binding, @Nullable View view) {
        return view == null ? 0 : binding.address(view);
    }

    private Rows rows(View view) {
        return Rows.of(view, claims.first(), claims.first().product());
    }

    private long[] map(Binding binding, CudaStream stream, HopperLayer layer, HopperTile tile, Rows input) {
        return TensorMaps.of(
                stream,
                layer,
                work.layer().blockDepth(),
                tile,
                input.address(binding),
                layer.elementBytes() * input.pitch(binding));
    }

    private String source(HopperTile tile) {
        HopperLayer layer = work.layer();
        Claim.Site site = sites.first();
        Format format = claims.first().format();
        ScalarFunction epilogue =
                sites.shortcut() == null ? site.epilogue() : site.epilogue().withoutAddend(1);
        Defines defines = new Defines(format)
                .function("epilogue", epilogue)
                .with("OTHERS", work.others())
                .with("VECTORS", work.vectors())
                .with(
                        "SUMS_READ",
                        site.sumsRead() == null
                                ? 0
                                : site.sumsRead().shape().getLast().value() / 2)
                .with("SUMS_WRITTEN", site.sumsWritten() != null)
                .with("TRIPLE", layer.isTriple())
                .with("CIN", layer.channelBlocks() * layer.blockDepth())
                .with("COUT", layer.columns())
                .with("GROUP_COLUMNS", layer.columns() / layer.groups())
                .with("PLAIN", layer.plain())
                .with("BK", layer.blockDepth())
                .with("SHARED_BYTES", tile.sharedBytes());
        // The rows of a plain matrix are an argument, so one kernel serves layers that differ only in those.
        HopperLayer sizes = layer.plain() ? layer.withRows(1) : layer;
        define(defines, "H", sizes.down());
        define(defines, "W", sizes.across());
        defineJoined(defines);
        return tile.source(defines, layer);
    }

    private void defineJoined(Defines defines) {
        HopperLayer shortcut =
                claims.shortcut() == null ? null : claims.shortcut().layer();
        boolean strided = shortcut != null && !shortcut.plain();
        HopperLayer sizes =
                strided ? Objects.requireNonNull(shortcut) : work.layer().withRows(1);
        List<Integer> starts = new ArrayList<>();
        for (List<HopperClaim> parts : List.of(claims.main(), claims.next())) {
            int start = 0;
            for (HopperClaim part : parts) {
                starts.add(start);
                start += part.layer().columns();
            }
        }
        defines.with("SHORTCUT_STEPS", work.shortcutSteps())
                .with("SHORTCUT_PLAIN", !strided)
                .with("SHORTCUT_OH", sizes.down().output())
                .with("SHORTCUT_OW", sizes.across().output())
                .with("SHORTCUT_STRIDE_H", sizes.down().stride())
                .with("SHORTCUT_STRIDE_W", sizes.across().stride())
                .with("PARTS", claims.main().size())
                .with("NEXT_PARTS", claims.next().size())
                .table("PART_START", starts)
                .table("STORED", stored.stream().map(has -> has ? 1 : 0).toList())
                .with("NEXT", work.nextColumns())
                .with("NEXT_DEPTH", work.nextDepth());
        if (work.nextColumns() > 0) {
            defines.function("next_epilogue", sites.next().getFirst().epilogue())
                    .wgmma("NEXT_", work.nextColumns(), Defines.Operands.LEFT_IN_REGISTERS);
        }
    }

    private static void define(Defines defines, String axis, HopperLayer.Span span) {
        defines.with(axis, span.input())
                .with("O" + axis, span.output())
                .window(axis, span.size(), span.stride(), span.dilation())
                .with("PAD_" + axis, span.padding());
    }
}
