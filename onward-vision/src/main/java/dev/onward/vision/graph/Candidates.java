package dev.onward.vision.graph;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Tuples;
import dev.onward.vision.OutputLayout;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A detector's outputs in one form, whatever their layout.
 *
 * @param corners [batch, boxes, 4]: left, top, right and bottom, in pixels of the model's input
 * @param scores float32 [batch, boxes]; one that is not above {@code least} may be any such value
 * @param labels [batch, boxes]
 * @param overlapping whether the boxes still need suppression
 */
record Candidates(
        Val corners, Val scores, Val labels, double least, boolean overlapping, Optional<Masks.Source> masks) {
    private static final double YOLO_SCORE = 0.25;
    private static final double OTHER_SCORE = 0.5;
    private static final int ROW = 6;

    static Candidates of(Predictions p, @Nullable OutputLayout stated, @Nullable Double score) {
        OutputLayout layout = stated != null ? stated : recognise(p);
        boolean yolo = layout != OutputLayout.DETR && layout != OutputLayout.BOXES;
        double least = score != null ? score : yolo ? YOLO_SCORE : OTHER_SCORE;
        return switch (layout) {
            case YOLOV5, YOLOV8, ROWS -> yolo(p, layout, least);
            case DETR -> detr(p, least);
            case BOXES -> isPadded(p) ? padded(p, least) : boxes(p, least);
        };
    }

    private static OutputLayout recognise(Predictions p) {
        if (isPadded(p)) {
            return OutputLayout.BOXES;
        }
        if (p.find(Candidates::isBoxes).isPresent() && p.tensors().size() > 1) {
            return p.find(value -> value.element().isInteger()).isPresent() ? OutputLayout.BOXES : OutputLayout.DETR;
        }
        Val table = table(p);
        if (table.dim(2).is(ROW) && p.classes() > 1) {
            return OutputLayout.ROWS;
        }
        // There are far more boxes than numbers for each, and only the number of boxes can be free.
        boolean inRows = table.dim(2).isConstant()
                && (!table.dim(1).isConstant()
                        || table.dim(1).value() > table.dim(2).value());
        if ((table.dim(2).is(ROW) && p.classes() == 0)
                || (!inRows && !table.dim(1).isConstant())) {
            throw p.refusal("a layout (--layout), since the outputs fit several");
        }
        return inRows ? OutputLayout.YOLOV5 : OutputLayout.YOLOV8;
    }

    private static boolean isBoxes(Val value) {
        return value.element().isFloat()
                && (value.rank() == 2 || value.rank() == 3)
                && value.dim(-1).is(4);
    }

    private static Val table(Predictions p) {
        return p.batched(
                p.find(value -> value.rank() == 3 && value.element().isFloat())
                        .orElseThrow(() -> p.refusal("the outputs of YOLO or DETR, or boxes, labels and scores")),
                3);
    }

    private static Candidates yolo(Predictions p, OutputLayout layout, double least) {
        GraphBuilder g = p.g();
        Val rows = layout == OutputLayout.YOLOV8 ? Shapes.transpose(g, table(p), List.of(0, 2, 1)) : table(p);
        BiFunction<List<Dim>, Dim, Expr> field =
                (box, column) -> rows.at(Tuples.appended(box, column)).to(F32);
        List<Dim> boxes = rows.shape().subList(0, 2);
        Optional<Val> prototypes = p.find(value -> value.rank() == 4).map(value -> p.batched(value, 4));
        Dim end = rows.dim(2).minus(prototypes.map(value -> value.dim(1)).orElse(Dim.ZERO));
        int first = layout == OutputLayout.YOLOV8 ? 4 : 5;
        g.check(
                layout == OutputLayout.ROWS
                        ? end.eq(Dim.of(ROW))
                        : Dim.of(first).lt(end),
                "expected the layout %s, but found the shape %s",
                layout,
                table(p).shape());
        Optional<Masks.Source> masks =
                prototypes.map(value -> Masks.mixed(value, Shapes.narrow(g, rows, 2, end, value.dim(1))));
        if (layout == OutputLayout.ROWS) {
            Val scores = g.map(FLOAT32, boxes, box -> field.apply(box, Dim.of(4)));
            Val labels = g.map(FLOAT32, boxes, box -> field.apply(box, Dim.of(5)));
            return new Candidates(Shapes.narrow(g, rows, 2, Dim.ZERO, Dim.of(4)), scores, labels, least, false, masks);
        }
        Dim classes = end.minus(first);
        p.requireClasses(classes);
        Function<List<Dim>, List<Expr>> best = box -> best(classes, label -> field.apply(box, label.plus(first)));
        // Nearly all boxes fail on their objectness, and nothing more of them is read.
        Val scores = g.map(FLOAT32, boxes, box -> {
            Expr objectness = layout == OutputLayout.YOLOV5 ? field.apply(box, Dim.of(4)) : Expr.of(F32, 1);
            return Expr.when(
                    objectness.gt(least), () -> best.apply(box).getFirst().mul(objectness), () -> Expr.of(F32, 0));
        });
        Val labels = g.map(
                INT32,
                boxes,
                box -> Expr.when(scores.at(box).gt(least), () -> best.apply(box).get(1), () -> Expr.of(I32, 0)));
        return new Candidates(corners(p, rows, false), scores, labels, least, true, masks);
    }

    private static Candidates detr(Predictions p, double least) {
        GraphBuilder g = p.g();
        Supplier<OnwardException> refusal = () -> p.refusal("logits and boxes, or boxes, integer labels and scores");
        Val boxes = p.batched(p.find("box", Candidates::isBoxes).orElseThrow(refusal), 3);
        Val logits = p.batched(
                p.find("logit", value -> value.rank() == 3 && !value.equals(boxes))
                        .orElseThrow(refusal),
                3);
        g.check(
                logits.dim(1).eq(boxes.dim(1)),
                "expected a box for each of the logits %s, but found %s",
                logits.shape(),
                boxes.shape());
        Dim classes = logits.dim(2).minus(1);
        p.requireClasses(classes);
        Val probabilities = Normalisations.softmax(g, Elementwise.cast(g, logits, FLOAT32), List.of(2));
        Function<List<Dim>, List<Expr>> best =
                box -> best(classes, label -> probabilities.at(Tuples.appended(box, label)));
        List<Dim> shape = logits.shape().subList(0, 2);
        Val scores = g.map(FLOAT32, shape, box -> best.apply(box).getFirst());
        Val labels = g.map(INT32, shape, box -> best.apply(box).get(1));
        return new Candidates(corners(p, boxes, true), scores, labels, least, false, Optional.empty());
    }

    private static Candidates boxes(Predictions p, double least) {
        Supplier<OnwardException> refusal = () -> p.refusal("boxes, integer labels and scores");
        Val boxes = p.find("box", Candidates::isBoxes).orElseThrow(refusal);
        Predicate<Val> oneEach = value -> value.rank() == boxes.rank() - 1;
        Val labels = p.batched(
                p.find("label", oneEach.and(value -> value.element().isInteger()))
                        .orElseThrow(refusal),
                2);
        Val scores = p.batched(
                p.find("score", oneEach.and(value -> value.element().isFloat())).orElseThrow(refusal), 2);
        Optional<Val> masks =
                p.find("mask", value -> value.rank() == boxes.rank() + 2).map(value -> p.batched(value, 5));
        Val corners = p.batched(boxes, 3);
        Stream.concat(Stream.of(labels, corners), masks.stream())
                .forEach(value -> p.g().check(
                                value.dim(1).eq(scores.dim(1)),
                                "expected a result for each of %s scores, but found %s",
                                scores.dim(1),
                                value.shape()));
        return new Candidates(
                corners, Elementwise.cast(p.g(), scores, FLOAT32), labels, least, false, masks.map(Masks::given));
    }

    /** GluonCV gives ids and scores as columns, then corners, and perhaps masks. Rows of -1 fill them up. */
    private static boolean isPadded(Predictions p) {
        List<Val> outputs = p.tensors();
        Predicate<Val> isColumn = value -> value.rank() == 3 && value.dim(2).is(1);
        return outputs.size() >= 3 && outputs.stream().limit(2).allMatch(isColumn) && isBoxes(outputs.get(2));
    }

    private static Candidates padded(Predictions p, double least) {
        GraphBuilder g = p.g();
        Val corners = p.batched(p.tensors().get(2), 3);
        List<Dim> shape = corners.shape().subList(0, 2);
        Val labels = Shapes.reshape(g, p.tensors().get(0), shape);
        Val scores = Elementwise.cast(g, Shapes.reshape(g, p.tensors().get(1), shape), FLOAT32);
        Optional<Masks.Source> masks = p.find(value -> value.rank() == 4)
                .map(value -> Shapes.reshape(g, value, Indices.join(shape, Indices.from(value.shape(), 2))))
                .map(value -> Masks.given(Reshapes.unsqueeze(g, value, List.of(2))));
        return new Candidates(corners, scores, labels, Math.max(least, 0), false, masks);
    }

    /** The highest score, and the first class that has it. */
    static List<Expr> best(Dim classes, Function<Dim, Expr> score) {
        return Fold.serial(
                List.of(classes), List.of(Expr.of(F32, Double.NEGATIVE_INFINITY), Expr.of(I32, 0)), (label, best) -> {
                    Expr own = score.apply(label.getFirst());
                    Expr better = own.gt(best.getFirst());
                    return List.of(
                            better.select(own, best.getFirst()),
                            better.select(label.getFirst().to(I32), best.get(1)));
                });
    }

    /** From rows that start with a centre and a size, which if {@code relative} are fractions of the image. */
    private static Val corners(Predictions p, Val rows, boolean relative) {
        Geometry input = p.geometries().getFirst();
        return p.g().map(FLOAT32, Indices.with(rows.shape(), 2, Dim.of(4)), index -> {
            Dim axis = index.getLast().mod(2);
            Expr centre = rows.at(Indices.with(index, 2, axis)).to(F32);
            Expr half = rows.at(Indices.with(index, 2, axis.plus(2))).to(F32).mul(0.5);
            Expr corner = index.getLast().lt(Dim.of(2)).select(centre.sub(half), centre.add(half));
            return relative
                    ? corner.mul(Tuples.pick(
                            axis, List.of(input.width().to(F32), input.height().to(F32))))
                    : corner;
        });
    }
}
