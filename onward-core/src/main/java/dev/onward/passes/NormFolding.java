package dev.onward.passes;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.passes.RowFunction.variable;

import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Prim;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Removes the layer norms that lie between matrix products. The product before one also writes {@link
 * Pointwise#rowSums}. A product after it reads the rows as they are, with the norm's constants in its weights, and
 * scales its results. A product that adds the norm's result as a residual computes that in its epilogue.
 *
 * @param sumsRows whether the kernel of a claimed pattern can write and read row sums
 * @param claim claims a new pattern like one that was claimed, for a result
 */
public record NormFolding(Predicate<Pattern> sumsRows, BiConsumer<Pattern, Val> claim) implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        Map<Val, Node> replacements = new HashMap<>();
        Set<Val> tried = new HashSet<>();
        for (Node node : stretch.nodes()) {
            for (Val input : isAble(node) ? node.inputs() : List.<Val>of()) {
                RowFunction norm = tried.add(input) ? RowFunction.of(stretch, input) : null;
                if (norm != null && !stretch.isExported(input)) {
                    fold(stretch, input, norm, replacements);
                }
            }
        }
        return stretch.with(stretch.nodes().stream()
                .map(node -> replacements.getOrDefault(node.output(), node))
                .toList());
    }

    private boolean isAble(Node node) {
        return node.op() instanceof Op.Fused(Pattern.MatMul product, var _)
                && node.output().element() == FLOAT32
                && sumsRows.test(product);
    }

    /** Changes nothing unless the norm goes altogether. */
    private void fold(Stretch stretch, Val value, RowFunction norm, Map<Val, Node> replacements) {
        Node producer = replacements.getOrDefault(norm.source(), stretch.producer(norm.source()));
        Dim columns = value.dim(-1);
        if (producer == null
                || !isAble(producer)
                || producer.outputs().size() > 1
                || !columns.isMultipleOf(Pointwise.SUMMED_COLUMNS)) {
            return;
        }
        Dim pairs = columns.floorDiv(Pointwise.SUMMED_COLUMNS).times(2);
        Val sums = Val.of(new Type.Array(FLOAT32, Indices.with(value.shape(), value.rank() - 1, pairs)));
        List<Node> changed = new ArrayList<>();
        for (Node original : stretch.users(value)) {
            Node user = replacements.getOrDefault(original.output(), original);
            Node folded = isAble(user) ? fold(stretch.builder(user), user, value, norm, sums) : null;
            if (folded == null) {
                return;
            }
            changed.add(folded);
        }
        changed.add(new Node(producer.op(), producer.inputs(), List.of(producer.output(), sums), producer.origin()));
        changed.forEach(node -> replacements.put(node.output(), node));
    }

    private @Nullable Node fold(GraphBuilder g, Node user, Val value, RowFunction norm, Val sums) {
        Op.Fused fused = (Op.Fused) user.op();
        if (fused.epilogue().rowSums() != null
                || user.inputs().indexOf(value) != user.inputs().lastIndexOf(value)) {
            return null;
        }
        Op.Fused folded = user.inputs().getFirst().equals(value)
                ? intoWeights(g, fused, norm, sums)
                : intoResidual(g, fused, value, norm, sums);
        if (folded == null) {
            return null;
        }
        claim.accept(folded.pattern(), user.output());
        List<Val> inputs = new ArrayList<>(user.inputs());
        inputs.set(inputs.indexOf(value), norm.source());
        inputs.add(sums);
        return new Node(folded, inputs, user.outputs(), user.origin());
    }

    private static Op.Fused intoResidual(GraphBuilder g, Op.Fused fused, Val value, RowFunction norm, Val sums) {
        Pointwise old = fused.epilogue();
        int position = old.others().indexOf(value);
        Symbol other = old.parameters().get(1 + position);
        Map<Val, Symbol> vectors = new LinkedHashMap<>();
        Expr normalised = new Rewriter() {
            @Override
            protected Expr load(Term.Load load) {
                Val vector = PointwiseMaps.vector(g, load.tensor().at(load.index()), norm.map(), value.rank() - 1);
                return variable(vectors.computeIfAbsent(vector, _ -> Symbol.variable()));
            }
        }.bind(norm.element(), variable(other)).apply(norm.map().body());
        List<Val> others = Indices.with(old.others(), position, norm.source());
        return new Op.Fused(fused.pattern(), changed(old, other, normalised, others, vectors, norm, sums));
    }

    /** Weights whose columns add up to zero do not see the mean of a row. */
    private static Op.@Nullable Fused intoWeights(GraphBuilder g, Op.Fused fused, RowFunction norm, Val sums) {
        int axis = norm.source().rank() - 1;
        ChannelAffine affine = ChannelAffine.of(norm.map().body(), norm.map(), axis);
        if (!(affine.inner().term() instanceof Term.Apply(Prim prim, List<Expr> operands))
                || (prim != Prim.MUL && prim != Prim.DIV)) {
            return null;
        }
        int first = prim == Prim.MUL && operands.get(1).symbols().contains(norm.element()) ? 1 : 0;
        Expr spread = operands.get(1 - first);
        boolean centres = operands.get(first).equals(norm.centred());
        if (!Set.of(norm.sum(), norm.squares()).containsAll(spread.symbols())
                || !(centres || operands.get(first).equals(variable(norm.element())))) {
            return null;
        }
        Pattern.MatMul product = (Pattern.MatMul) fused.pattern();
        Val scale = PointwiseMaps.vector(g, affine.scale(), norm.map(), axis);
        Val shift = PointwiseMaps.vector(g, affine.shift(), norm.map(), axis);
        Val weights = Val.deferred(product.right().array(), () -> weights(product.right(), scale, centres));
        Val bias = Val.deferred(new Type.Array(FLOAT32, List.of(product.right().dim(1))), () -> bias(product, shift));
        Pointwise old = fused.epilogue();
        Symbol element = old.parameters().getFirst();
        Symbol offset = Symbol.variable();
        Expr factor = prim == Prim.MUL ? spread : spread.constant(1).div(spread);
        Expr scaled = variable(element).fma(factor, variable(offset));
        return new Op.Fused(
                new Pattern.MatMul(norm.source(), weights, null),
                changed(old, element, scaled, old.others(), Map.of(bias, offset), norm, sums));
    }

    /** An epilogue with an expression in the place of one parameter, which may read more vectors and the sums. */
    private static Pointwise changed(
            Pointwise old,
            Symbol parameter,
            Expr value,
            List<Val> others,
            Map<Val, Symbol> vectors,
            RowFunction norm,
            Val sums) {
        List<Symbol> parameters = new ArrayList<>(old.parameters());
        parameters.addAll(vectors.values());
        parameters.addAll(List.of(norm.sum(), norm.squares()));
        return new Pointwise(
                parameters,
                new Rewriter().bind(parameter, value).apply(old.result()),
                others,
                Indices.join(old.perChannel(), List.copyOf(vectors.keySet())),
                sums);
    }

    private static Tensor weights(Val matrix, Val rowScales, boolean centred) {
        float[] values = matrix.tensor().toFloatArray();
        float[] scales = rowScales.tensor().toFloatArray();
        int columns = (int) matrix.dim(1).value();
        double[] sums = centred ? weightedRows(values, scales, columns) : new double[columns];
        for (int row = 0; row < scales.length; row++) {
            for (int column = 0, at = row * columns; column < columns; column++, at++) {
                values[at] = values[at] * scales[row] - (float) (sums[column] / scales.length);
            }
        }
        return Tensor.of(values, scales.length, columns);
    }

    private static Tensor bias(Pattern.MatMul product, Val shift) {
        int columns = (int) product.right().dim(1).value();
        double[] sums = weightedRows(
                product.right().tensor().toFloatArray(), shift.tensor().toFloatArray(), columns);
        float[] bias = product.bias() == null
                ? new float[columns]
                : Objects.requireNonNull(product.bias()).tensor().toFloatArray();
        for (int column = 0; column < columns; column++) {
            bias[column] += (float) sums[column];
        }
        return Tensor.of(bias, columns);
    }

    private static double[] weightedRows(float[] matrix, float[] weights, int columns) {
        double[] sums = new double[columns];
        for (int row = 0; row < weights.length; row++) {
            for (int column = 0; column < columns; column++) {
                sums[column] += (double) weights[row] * matrix[row * columns + column];
            }
        }
        return sums;
    }
}
