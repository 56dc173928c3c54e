package dev.onward.vision.graph;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Images;
import dev.onward.ops.Indices;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Sampler;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/** Takes masks and label maps back to the pixels of the original image. */
public final class Masks {
    /** A mask up to this size that is not the size of the input covers its box, as Mask R-CNN's 28 by 28 do. */
    private static final int LARGEST_OF_A_BOX = 112;

    /** A model's masks. */
    interface Source {
        /** [count, 1, height, width], positive inside, for the candidates that each slot names as image and box. */
        Val fields(GraphBuilder g, Dim count, Function<Dim, List<Dim>> candidate);

        /** Whether they are given whole, and so either end where they should or cover only their box. */
        boolean isGiven();
    }

    private Masks() {}

    /** From probabilities [batch, boxes, 1, height, width]. */
    static Source given(Val masks) {
        return new Source() {
            @Override
            public Val fields(GraphBuilder g, Dim count, Function<Dim, List<Dim>> candidate) {
                g.check(
                        masks.dim(2).eq(Dim.ONE),
                        "expected one mask for each box, but found the shape %s",
                        masks.shape());
                return g.map(
                        FLOAT32,
                        List.of(count, Dim.ONE, masks.dim(3), masks.dim(4)),
                        index -> masks.at(Indices.join(candidate.apply(index.getFirst()), Indices.from(index, 1)))
                                .to(F32)
                                .sub(0.5));
            }

            @Override
            public boolean isGiven() {
                return true;
            }
        };
    }

    /** From prototypes [batch, n, height, width] and their weights [batch, boxes, n], as YOLO has them. */
    static Source mixed(Val prototypes, Val weights) {
        return new Source() {
            @Override
            public Val fields(GraphBuilder g, Dim count, Function<Dim, List<Dim>> candidate) {
                return g.map(FLOAT32, List.of(count, Dim.ONE, prototypes.dim(2), prototypes.dim(3)), index -> {
                    List<Dim> box = candidate.apply(index.getFirst());
                    return Fold.sum(
                            F32,
                            List.of(prototypes.dim(1)),
                            n -> weights.at(Indices.join(box, n))
                                    .to(F32)
                                    .mul(prototypes
                                            .at(box.getFirst(), n.getFirst(), index.get(2), index.get(3))
                                            .to(F32)));
                });
            }

            @Override
            public boolean isGiven() {
                return false;
            }
        };
    }

    /**
     * int32 [count, height, words] with a bit for each pixel of the original, the leftmost being the lowest.
     *
     * @param corners [count, 4] in pixels of the model's input
     */
    static Val packed(
            GraphBuilder g, Source source, Val corners, Function<Dim, List<Dim>> candidate, Geometry geometry) {
        Val fields = source.fields(g, corners.dim(0), candidate);
        Expr whole = fields.dim(2).eq(geometry.height()).and(fields.dim(3).eq(geometry.width()));
        Expr ofBox = Expr.of(source.isGiven())
                .and(whole.not())
                .and(fields.dim(2).max(fields.dim(3)).le(Dim.of(LARGEST_OF_A_BOX)));
        Expr unbounded = Expr.of(source.isGiven()).and(ofBox.not());
        Dim width = geometry.columns().length();
        // Ultralytics counts a pixel as inside a box if its top left corner is.
        double tested = source.isGiven() ? 0.5 : 0;
        return g.map(INT32, List.of(corners.dim(0), geometry.rows().length(), width.ceilDiv(Integer.SIZE)), index -> {
            Dim slot = index.getFirst();
            BiFunction<Integer, Dim, Span> span = (axis, size) -> {
                Span box = new Span(corners.at(slot, Dim.of(axis)), corners.at(slot, Dim.of(axis + 2)));
                return box.unless(unbounded, Span.of(size));
            };
            Span across = span.apply(0, geometry.width());
            Span down = span.apply(1, geometry.height());
            Expr y = geometry.rows().transformed(index.get(1));
            Supplier<Expr> word = () -> Fold.serial(Dim.list(Integer.SIZE), List.of(Expr.of(I32, 0)), (bit, bits) -> {
                        Dim column = index.get(2).times(Integer.SIZE).plus(bit.getFirst());
                        Expr x = geometry.columns().transformed(column);
                        Supplier<Expr> inside = () -> linear(
                                        fields,
                                        List.of(slot, Dim.ZERO),
                                        down.unless(ofBox.not(), Span.of(geometry.height()))
                                                .fraction(y),
                                        across.unless(ofBox.not(), Span.of(geometry.width()))
                                                .fraction(x))
                                .gt(0);
                        Expr set = Expr.when(
                                column.lt(width)
                                        .and(across.holds(geometry.columns().transformed(column, tested))),
                                inside,
                                () -> Expr.FALSE);
                        return List.of(bits.getFirst()
                                .or(set.to(I32).shl(bit.getFirst().to(I32))));
                    })
                    .getFirst();
            return Expr.when(
                    down.holds(geometry.rows().transformed(index.get(1), tested)), word, () -> Expr.of(I32, 0));
        });
    }

    /** Whether a model gives a class for each pixel, as opposed to objects. */
    public static boolean isSemantic(Predictions predictions) {
        return predictions
                .find(value -> value.element().isFloat() && value.rank() < 4)
                .isEmpty();
    }

    /** The class of each pixel of one original: int32 [height, width], with -1 where the model saw nothing. */
    public static Val semantic(Predictions predictions, int image) {
        GraphBuilder g = predictions.g();
        Val output = predictions
                .find(value -> value.rank() == 4
                        || (value.rank() == 3 && value.element().isInteger()))
                .orElseThrow(
                        () -> predictions.refusal("scores [batch, classes, height, width], or a class for each pixel"));
        Val planes = predictions.batched(output.rank() == 3 ? Reshapes.unsqueeze(g, output, List.of(1)) : output, 4);
        boolean decided = planes.element().isInteger();
        g.check(
                decided ? planes.dim(1).eq(Dim.ONE) : Dim.ONE.lt(planes.dim(1)),
                "expected scores for two or more classes, or one integer for each pixel, but found the shape %s",
                output.shape());
        if (!decided) {
            predictions.requireClasses(planes.dim(1));
        }
        Geometry geometry = predictions.geometries().get(image);
        return g.map(INT32, List.of(geometry.rows().length(), geometry.columns().length()), pixel -> {
            Expr y = Span.of(geometry.height()).fraction(geometry.rows().transformed(pixel.get(0)));
            Expr x = Span.of(geometry.width()).fraction(geometry.columns().transformed(pixel.get(1)));
            BiFunction<Expr, Dim, Dim> nearest =
                    (fraction, size) -> Dim.clamped(fraction.mul(size.to(F32)).to(I32), size);
            Supplier<Expr> label = () -> decided
                    ? planes.at(
                                    Dim.of(image),
                                    Dim.ZERO,
                                    nearest.apply(y, planes.dim(2)),
                                    nearest.apply(x, planes.dim(3)))
                            .to(I32)
                    : Candidates.best(planes.dim(1), plane -> linear(planes, List.of(Dim.of(image), plane), y, x))
                            .get(1);
            return Expr.when(x.min(y).ge(0).and(x.max(y).lt(1)), label, () -> Expr.of(I32, -1));
        });
    }

    /** The value of a plane at fractions of its height and width. */
    private static Expr linear(Val planes, List<Dim> plane, Expr y, Expr x) {
        Expr row = y.mul(planes.dim(2).to(F32)).sub(0.5);
        Expr column = x.mul(planes.dim(3).to(F32)).sub(0.5);
        return Images.sample(planes, Sampler.Kernel.LINEAR, Sampler.Edge.BORDER, plane, row, column);
    }

    private record Span(Expr start, Expr end) {
        static Span of(Dim size) {
            return new Span(Expr.of(F32, 0), size.to(F32));
        }

        Span unless(Expr condition, Span other) {
            return new Span(condition.select(other.start, start), condition.select(other.end, end));
        }

        Expr holds(Expr coordinate) {
            return coordinate.ge(start).and(coordinate.lt(end));
        }

        Expr fraction(Expr coordinate) {
            return coordinate.sub(start).div(end.sub(start));
        }
    }
}
