package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import dev.onward.kernel.View;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides where each value of a stretch is stored. Tuned kernels ask for channels-last rows in a type of their choice,
 * and that layout spreads to the maps around them. Whatever enters or leaves the stretch is dense and row-major.
 */
final class Placement {
    private final Stretch stretch;
    private final Function<Pattern, Claim> claims;
    private final boolean widens;
    private final Map<Val, List<Layout>> demands = new HashMap<>();
    private final Map<Val, Layout> layouts = new HashMap<>();
    private final Map<Val, View> views = new HashMap<>();
    private final Map<Val, View> imports = new LinkedHashMap<>();
    private final Map<Val, View> exports = new LinkedHashMap<>();
    private final Set<Val> inConcatenations = new HashSet<>();

    Placement(Stretch stretch, Function<Pattern, Claim> claims, boolean widens) {
        this.stretch = stretch;
        this.claims = claims;
        this.widens = widens;
        stretch.nodes().forEach(this::noteDemands);
        stretch.nodes().forEach(this::chooseLayout);
        stretch.nodes().reversed().forEach(this::place);
    }

    /** Where a value is read from. */
    View view(Val value) {
        View view = views.get(value);
        return view != null ? view : imports.computeIfAbsent(value, _ -> View.dense(value.element(), value.shape()));
    }

    Map<Val, View> imports() {
        return imports;
    }

    Map<Val, View> exports() {
        return exports;
    }

    /** The claim of a tuned kernel, and null for any other node. */
    @Nullable
    Claim claim(Node node) {
        return node.op() instanceof Op.Fused fused && !(fused.pattern() instanceof Pattern.Concat)
                ? claims.apply(fused.pattern())
                : null;
    }

    /** What a tuned kernel demands of each tensor that it reads, in the order of the node's inputs. */
    List<Layout> demandsOf(Node node) {
        Claim claim = claim(node);
        List<Layout> asked = new ArrayList<>();
        if (claim != null) {
            Op.Fused fused = (Op.Fused) node.op();
            for (Val input : node.inputs()) {
                Claim.Arrangement arrangement = asked.size() < claim.inputs().size()
                        ? claim.inputs().get(asked.size()).arrangement()
                        : input.equals(fused.epilogue().rowSums())
                                ? Claim.Arrangement.UNCONVERTED
                                : Claim.Arrangement.ROWS;
                asked.add(
                        switch (arrangement) {
                            case ROWS -> Layout.rows(claim, fused.pattern().channelAxis(input.rank()));
                            case LINES -> Layout.rows(claim, Layout.LINES);
                            case STRIDED -> Layout.rows(claim, Layout.ANY);
                            case UNCONVERTED -> new Layout(input.element(), Layout.ANY, 1);
                        });
            }
        }
        return asked;
    }

    private void noteDemands(Node node) {
        List<Layout> asked = demandsOf(node);
        for (int i = 0; i < asked.size(); i++) {
            demands.computeIfAbsent(node.inputs().get(i), _ -> new ArrayList<>())
                    .add(asked.get(i));
        }
    }

    private void chooseLayout(Node node) {
        Claim claim = claim(node);
        for (Val output : node.outputs()) {
            Layout layout;
            if (claim != null && output.equals(node.output())) {
                layout = Layout.rows(claim, ((Op.Fused) node.op()).pattern().channelAxis(output.rank()));
            } else if (stretch.isExported(output) || node.op() instanceof Op.Routine || claim != null) {
                layout = Layout.dense(output.element(), output);
            } else if (demands.containsKey(output)) {
                layout = demands.get(output).getFirst();
            } else {
                layout = inherited(node, output);
            }
            layouts.put(output, layout);
        }
    }

    private Layout inherited(Node node, Val output) {
        ElementType own = output.element();
        ElementType type = widens && own.isFloat() && own.bits() == 16 ? ElementType.FLOAT32 : own;
        List<ElementType> stored = node.inputs().stream()
                .map(input -> layouts.containsKey(input) ? layouts.get(input).type() : input.element())
                .distinct()
                .toList();
        boolean moves = !(node.op() instanceof Op.Map map) || onlyMoves(map.body());
        if (moves && stored.size() == 1 && node.inputs().getFirst().element() == own) {
            type = stored.getFirst();
        }
        for (Val input : node.inputs()) {
            Layout layout = layouts.get(input);
            if (layout != null
                    && layout.rowAxis() == 1
                    && input.rank() == output.rank()
                    && keepsChannels(node, input)) {
                return new Layout(type, 1, moves ? layout.alignment() : 1);
            }
        }
        return Layout.dense(type, output);
    }

    /** Whether every result is one of the loaded values, and so loses nothing in their storage type. */
    private static boolean onlyMoves(Expr body) {
        return Walker.parts(body).stream()
                .noneMatch(part -> part.type() == Scalar.F32
                        && switch (part.term()) {
                            case Term.Apply apply -> apply.prim() != Prim.MAX && apply.prim() != Prim.SELECT;
                            case Term.Literal(long bits) -> bits != 0 && !Double.isInfinite(Scalar.F32.decode(bits));
                            default -> false;
                        });
    }

    private static boolean keepsChannels(Node node, Val input) {
        if (!(node.op() instanceof Op.Map map)) {
            return true;
        }
        Symbol channel = map.axes().symbols().get(1);
        return Walker.loads(map.body()).stream()
                .anyMatch(load -> load.tensor().equals(input)
                        && load.index().get(1).symbols().contains(channel));
    }

    private Layout layout(Val value) {
        return layouts.getOrDefault(value, Layout.dense(value.element(), value));
    }

    private void place(Node node) {
        for (Val output : node.outputs()) {
            if (stretch.isExported(output)) {
                View dense = View.dense(output.element(), output.shape());
                exports.put(output, dense);
                if (claim(node) == null || layout(output).canWrite(dense)) {
                    views.put(output, dense);
                }
            }
            views.computeIfAbsent(output, _ -> layout(output).allocate(output.shape()));
        }
        if (node.op() instanceof Op.Fused(Pattern.Concat concat, var _)) {
            List<View> slices = slices(concat, node.output());
            for (int i = 0; i < slices.size(); i++) {
                Val part = concat.parts().get(i);
                Node producer = stretch.producer(part);
                if (producer != null
                        && !(producer.op() instanceof Op.Routine)
                        && !views.containsKey(part)
                        && !stretch.isExported(part)
                        && (claim(producer) == null || layout(part).canWrite(slices.get(i)))) {
                    views.put(part, slices.get(i));
                    inConcatenations.add(part);
                }
            }
        }
    }

    /** Where each part of a concatenation belongs. */
    List<View> slices(Pattern.Concat concat, Val whole) {
        List<View> slices = new ArrayList<>();
        Dim start = Dim.ZERO;
        for (Val part : concat.parts()) {
            slices.add(view(whole).narrow(concat.axis(), start, part.dim(concat.axis())));
            start = start.plus(part.dim(concat.axis()));
        }
        return slices;
    }

    /** Lets a map that only reads another tensor with strides share its memory, if its readers can take that. */
    boolean alias(Op.Map map, Val output) {
        if (stretch.isExported(output)
                || inConcatenations.contains(output)
                || !(map.body().term() instanceof Term.Load(Val tensor, List<Dim> index))) {
            return false;
        }
        View source = view(tensor);
        Dim start = source.position(index);
        List<Dim> strides = new ArrayList<>();
        for (Symbol axis : map.axes().symbols()) {
            Dim stride = start.slope(axis);
            if (stride == null || stride.range().min() < 0) {
                return false;
            }
            strides.add(stride);
            start = start.minus(stride.times(axis.dim()));
        }
        View shared = new View(
                source.buffer(), output.shape(), strides, source.offset().plus(start));
        if (!start.isHost() || !demands.getOrDefault(output, List.of()).stream().allMatch(d -> d.isMetBy(shared))) {
            return false;
        }
        views.put(output, shared);
        return true;
    }
}
