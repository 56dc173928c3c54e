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
import dev.onward.ir.Dim;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Instances of the Hopper template for one group of products. */
final class HopperLauncher implements Launcher {
    /** Where the rows are free, the best tile for each of these is compiled. Any tile takes any number. */
    private static final int[] TYPICAL_ROWS = {64, 192, 768, 4096};

    private final HopperGroup<HopperClaim> claims;
    private final HopperGroup<Claim.Site> sites;
    private final Products products;
    private final HopperWork work;
    private final Dim rows;
    private final HopperGroup<Rows> inputs;
    private final List<Rows> outputs;
    private final List<Rows> others;
    private final List<Boolean> stored;
    private final boolean reversed;
    private final long[] constants = new long[4];
    private final Map<HopperTile, Function> kernels = new LinkedHashMap<>();

    /** For each of the group's parts, {@code stored} says whether its output has memory. */
    HopperLauncher(HopperGroup<HopperClaim> group, HopperGroup<Claim.Site> sites, List<Boolean> stored) {
        Claim.Site site = sites.first();
        this.claims = group;
        this.sites = sites;
        products = group.first().products();
        work = HopperWork.of(
                group,
                site.others().size(),
                site.perChannel().size(),
                site.epilogue().body().size(),
                site.sumsRead() != null);
        rows = group.first().product().rows();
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
        List<HopperTile> tiles = rows.isConstant()
                ? products.choices().shortlist(work::toString, tiling(work).choices())
                : Arrays.stream(TYPICAL_ROWS)
                        .mapToObj(
                                count -> tiling(work.withRows(count)).choices().getFirst())
                        .toList();
        for (HopperTile tile : tiles) {
            kernels.put(tile, products.library().template("hopper_product", source(tile), tile.sharedBytes()));
        }
    }

    private HopperTiling tiling(HopperWork sized) {
        return new HopperTiling(sized, products.chip().multiprocessors());
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        HopperWork sized = rows.isConstant() ? work : work.withRows(binding.size(rows));
        return products.launch(
                sized::toString,
                tiling(sized).rank(kernels.keySet()),
                tile -> launch(binding, (CudaStream) stream, sized.layer(), tile));
    }

    private KernelLaunch launch(Binding binding, CudaStream stream, HopperLayer layer, HopperTile tile) {
        HopperTile.Shape shape = tile.shape();
        Claim.Site site = sites.first();
        long blocks = tile.clusters(layer, products.chip().multiprocessors()) * shape.cluster();
        Words problem = new Words()
                .add(layer.rows(shape.halo()), shape.rowBlocks(layer), reversed ? 1 : 0)
                .add(constants)
                .add(address(binding, site.sumsRead()), address(binding, site.sumsWritten()));
        for (int part = 0; part < stored.size(); part++) {
            Rows output = outputs.get(part);
            problem.add(stored.get(part) ? output.address(binding) : 0, 2 * output.pitch(binding));
        }
        others.forEach(other -> problem.add(other.address(binding), 2 * other.pitch(binding)));
        long[] input = map(binding, stream, layer, shape, inputs.first());
        return new KernelLaunch(stream, Objects.requireNonNull(kernels.get(tile)), blocks, tile.threads())
                .with(input)
                .with(
                        claims.shortcut() == null || inputs.shortcut() == null
                                ? input
                                : map(binding, stream, claims.shortcut().layer(), shape, inputs.shortcut()))
                .with(problem.add(0, 0).toArray());
    }

    private static long address(Binding binding, @Nullable View view) {
        return view == null ? 0 : binding.address(view);
    }

    private Rows rows(View view) {
        return Rows.of(view, claims.first(), claims.first().product());
    }

    private long[] map(Binding binding, CudaStream stream, HopperLayer layer, HopperTile.Shape shape, Rows input) {
        return TensorMaps.of(
                stream.gpu(),
                layer,
                work.layer().blockDepth(),
                shape,
                input.address(binding),
                2 * input.pitch(binding));
    }

    private String source(HopperTile tile) {
        HopperLayer layer = work.layer();
        HopperTile.Shape shape = tile.shape();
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
                .with("BATCH", layer.batch())
                .with("CIN", layer.channelBlocks() * layer.blockDepth())
                .with("COUT", layer.columns())
                .with("GROUP_COLUMNS", layer.columns() / layer.groups())
                .with("PLAIN", layer.plain())
                .with("WGS", shape.warpgroups())
                .with("MI", shape.blocksPerGroup())
                .with("BN", shape.columns())
                .with("BK", layer.blockDepth())
                .with("A_STAGES", tile.inputStages())
                .with("B_STAGES", tile.weightStages())
                .with("RESIDENT", tile.resident())
                .with("SPLIT", shape.split())
                .with("SHARE", shape.sharing().code)
                .with("STAGED", tile.staged())
                .with("HALO", shape.halo())
                .with("LOOPS", tile.loops())
                .with("OCC", shape.occupancy())
                .with("MATH_REGISTERS", tile.mathRegisters())
                .with("SHARED_BYTES", tile.sharedBytes());
        // The rows of a plain matrix are an argument, so one kernel serves layers that differ only in those.
        HopperLayer sizes = layer.plain() ? layer.withRows(1) : layer;
        define(defines, "H", sizes.down());
        define(defines, "W", sizes.across());
        defineJoined(defines);
        return instruction(defines, "", shape.columns(), "%" + shape.columns() / 2, 1)
                .before(Templates.HOPPER_PRODUCT);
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
            int first = work.nextColumns() / 2;
            defines.function("next_epilogue", sites.next().getFirst().epilogue());
            instruction(defines, "NEXT_", work.nextColumns(), "{" + list(4, i -> "%" + (first + i)) + "}", 4);
        }
    }

    /** The left operand is one descriptor, or four registers, which cannot be transposed. */
    private Defines instruction(Defines defines, String prefix, int columns, String left, int leftOperands) {
        int count = columns / 2;
        String type = claims.first().format() == Format.FP16 ? "f16" : "bf16";
        String instruction = "wgmma.mma_async.sync.aligned.m64n" + columns + "k16.f32." + type + "." + type + " {"
                + list(count, i -> "%" + i) + "}, " + left + ", %" + (count + leftOperands)
                + (leftOperands == 1 ? ", 1, 1, 1, 0, 0;" : ", 1, 1, 1, 0;");
        return defines.with(prefix + "WGMMA", '"' + instruction + '"')
                .with(prefix + "ACC(d)", list(count, i -> "\"+f\"(d[" + i + "])"));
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
