package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;

import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Lookups;
import dev.onward.ops.Operands;
import dev.onward.ops.Shapes;
import dev.onward.ops.Tuples;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;

/** The operators of ai.onnx.ml that prepare features. */
final class FeatureOperators {
    private FeatureOperators() {}

    static void register(Operators ml) {
        ml.add("ArrayFeatureExtractor", 1, FeatureOperators::extract);
        ml.add(
                "Binarizer",
                1,
                n -> Elementwise.unary(
                        n.g(),
                        n.input(0),
                        x -> x.to(F64).gt(n.real("threshold", 0)).to(x.type())));
        ml.add(
                "CategoryMapper",
                1,
                n -> betweenTextAndNumbers(n, Tables.first(n, "cats_strings"), Tables.first(n, "cats_int64s")));
        ml.add("FeatureVectorizer", 1, FeatureOperators::join);
        ml.add("Imputer", 1, FeatureOperators::impute);
        ml.add("LabelEncoder", 1, FeatureOperators::numberLabels);
        ml.add(
                "LabelEncoder",
                2,
                n -> translate(
                        n,
                        Tables.first(n, "keys_strings", "keys_int64s", "keys_floats", "keys_tensor"),
                        Tables.first(n, "values_strings", "values_int64s", "values_floats", "values_tensor")));
        ml.add("Normalizer", 1, FeatureOperators::normalise);
        ml.add("OneHotEncoder", 1, FeatureOperators::oneHot);
        ml.add("Scaler", 1, FeatureOperators::scale);
    }

    private static Val extract(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0).rank() == 1 ? Tables.rows(g, n.input(0)) : n.input(0);
        Val positions = n.input(1);
        int last = x.axis(-1);
        return g.map(
                x.element(),
                Indices.with(x.shape(), last, positions.count()),
                index -> Operands.lookUp(
                        g,
                        "a feature number",
                        positions.flat(index.getLast()),
                        x.dim(last),
                        at -> x.at(Indices.with(index, last, at))));
    }

    private static Val numberLabels(NodeContext n) {
        Tensor labels = Tables.first(n, "classes_strings");
        return betweenTextAndNumbers(
                n, labels, Tensor.of(LongStream.range(0, labels.count()).toArray(), labels.count()));
    }

    private static Val betweenTextAndNumbers(NodeContext n, Tensor texts, Tensor numbers) {
        return n.input(0).element() == STRING ? translate(n, texts, numbers) : translate(n, numbers, texts);
    }

    private static Val translate(NodeContext n, Tensor keys, Tensor values) {
        Tensor otherwise;
        if (n.has("default_tensor")) {
            otherwise = n.tensor("default_tensor");
        } else if (values.type() == STRING) {
            otherwise = Tensor.of(List.of(n.string("default_string", "_Unused")));
        } else if (values.type().isFloat()) {
            otherwise = Tensor.of(new float[] {n.real("default_float", -0f)}).convert(values.type());
        } else {
            otherwise = Tensor.of(new long[] {n.integer("default_int64", -1)}).convert(values.type());
        }
        return Lookups.translate(n.g(), n.input(0), keys, values, otherwise);
    }

    /** Each input is cut or padded to its declared width. */
    private static Val join(NodeContext n) {
        GraphBuilder g = n.g();
        long[] widths = n.integers("inputdimensions", n.inputCount(), 0);
        List<Val> parts = new ArrayList<>();
        for (Val input : n.inputs()) {
            Val x = input.rank() <= 2
                    ? Tables.rows(g, input)
                    : Shapes.reshape(g, input, List.of(input.dim(0), Dim.product(Indices.from(input.shape(), 1))));
            parts.add(g.map(
                    FLOAT32,
                    List.of(x.dim(0), Dim.of(widths[parts.size()])),
                    index -> Expr.when(
                            index.get(1).lt(x.dim(1)), () -> x.at(index).to(F32), () -> Expr.of(F32, 0))));
        }
        return Shapes.concat(g, parts, 1);
    }

    /** An attribute with one value, or one for each feature. */
    private static Val perFeature(NodeContext n, String name) {
        Val values = n.g().constant(Tables.first(n, name));
        Broadcast.require(n.g(), values, n.input(0).shape());
        return values;
    }

    private static Val impute(NodeContext n) {
        Val x = n.input(0);
        boolean real = x.element().isFloat();
        Expr missing = real
                ? Expr.of(x.scalar(), n.real("replaced_value_float", 0))
                : Expr.of(x.scalar(), n.integer("replaced_value_int64", 0));
        Val fill = perFeature(n, real ? "imputed_value_floats" : "imputed_value_int64s");
        return Elementwise.apply(n.g(), x.element(), List.of(x, fill), both -> {
            Expr value = both.get(0);
            return value.eq(missing)
                    .or(value.isNaN().and(missing.isNaN()))
                    .select(both.get(1).to(value.type()), value);
        });
    }

    private static Val scale(NodeContext n) {
        List<Val> inputs = List.of(n.input(0), perFeature(n, "offset"), perFeature(n, "scale"));
        Scalar type = n.input(0).scalar() == F64 ? F64 : F32;
        return Elementwise.apply(
                n.g(),
                FLOAT32,
                inputs,
                x -> x.get(0)
                        .to(type)
                        .sub(x.get(1).to(type))
                        .mul(x.get(2).to(type))
                        .to(F32));
    }

    /** A row whose norm is zero stays as it is. */
    private static Val normalise(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = Tables.features(n);
        String kind = n.choice("norm", "MAX", "L1", "L2");
        List<Dim> row = List.of(x.dim(1));
        Val norms = g.map(FLOAT32, List.of(x.dim(0), Dim.ONE), index -> {
            Function<List<Dim>, Expr> feature = k -> x.at(index.getFirst(), k.getFirst());
            return switch (kind) {
                case "L1" -> Fold.sum(F32, row, feature.andThen(Expr::abs));
                case "L2" ->
                    Fold.sum(F32, row, feature.andThen(value -> value.mul(value)))
                            .sqrt();
                default -> Fold.reduce(row, Expr.of(F32, Double.NEGATIVE_INFINITY), feature, Expr::max);
            };
        });
        return Shapes.reshape(
                g,
                Elementwise.binary(g, x, norms, (value, norm) -> norm.eq(0).select(value, value.div(norm))),
                n.input(0).shape());
    }

    private static Val oneHot(NodeContext n) {
        GraphBuilder g = n.g();
        Tensor categories = Tables.first(n, n.input(0).element() == STRING ? "cats_strings" : "cats_int64s");
        Val found = Lookups.positions(g, n.input(0), categories);
        Expr lenient = Expr.of(n.flag("zeros", true));
        return g.map(FLOAT32, Tuples.appended(found.shape(), Dim.of(categories.count())), index -> {
            Expr category = found.at(index.subList(0, found.rank()));
            return g.checked(
                    lenient.or(category.ge(0)),
                    category.eq(index.getLast().to(I32)).to(F32),
                    "a value is in no category");
        });
    }
}
