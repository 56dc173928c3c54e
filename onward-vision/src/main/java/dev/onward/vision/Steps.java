package dev.onward.vision;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ops.Extents;
import dev.onward.vision.decode.Decoder;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A chain of image steps. It is an immutable description, which becomes part of a graph: {@link #compile} makes it run
 * alone, and {@link TaskOptions#withSteps} puts it in front of a model. Sizes are given as width, then height.
 *
 * <pre>{@code
 * Steps steps = Steps.start().letterbox(640, 640, Resampler.OPENCV_LINEAR, 114).normalise(0, 1).channelsFirst();
 * }</pre>
 */
public final class Steps {
    private final Function<Canvas, Canvas> chain;
    private final Function<Recipe, Recipe> summary;

    private Steps(Function<Canvas, Canvas> chain, Function<Recipe, Recipe> summary) {
        this.chain = chain;
        this.summary = summary;
    }

    /** The chain that changes nothing, except that NV12 becomes RGB. */
    public static Steps start() {
        return new Steps(canvas -> canvas, recipe -> recipe);
    }

    /** These steps and then some others. */
    public Steps then(Steps next) {
        return new Steps(chain.andThen(next.chain), summary.andThen(next.summary));
    }

    private Steps add(UnaryOperator<Canvas> step) {
        return add(step, _ -> Optional.empty());
    }

    private Steps add(UnaryOperator<Canvas> step, Function<Recipe, Optional<Recipe>> inRecipe) {
        return new Steps(chain.andThen(step), summary.andThen(recipe -> recipe.then(inRecipe)));
    }

    /** For bytes in a format. */
    Recipe recipe(PixelFormat format) {
        return summary.apply(Recipe.of(format));
    }

    Canvas apply(Canvas canvas) {
        return chain.apply(canvas);
    }

    /** Stretches to a size. */
    public Steps resize(int width, int height, Resampler resampler) {
        Decoder.requireSize(width, height);
        return add(
                c -> c.resized(Dim.of(width), Dim.of(height), resampler),
                recipe -> recipe.framed((_, _) -> Recipe.Frame.of(Dim.of(width), Dim.of(height)), resampler));
    }

    /** Scales the shorter side to a length. The other is rounded down, as torchvision does. */
    public Steps resizeShorter(int length, Resampler resampler) {
        return resizeShorter(length, Integer.MAX_VALUE, resampler);
    }

    /** The same, but scaled less if the longer side would pass {@code longest}, as for DETR. */
    public Steps resizeShorter(int length, int longest, Resampler resampler) {
        Decoder.requireSize(length, Math.min(length, longest));
        return add(c -> {
            Expr shorter = c.width().min(c.height()).to(F64);
            Expr longer = c.width().max(c.height()).to(F64);
            Expr limited = longer.div(shorter).mul(length).gt(longest);
            Expr exact = limited.select(shorter.mul(longest).div(longer), Expr.of(F64, length));
            Expr scaled = exact.round()
                    .eq(shorter)
                    .select(longer, exact.mul(longer).div(shorter).floor());
            Expr upright = c.width().lt(c.height());
            return c.resized(
                    size(c, upright.select(exact.round(), scaled)),
                    size(c, upright.select(scaled, exact.round())),
                    resampler);
        });
    }

    private static Dim size(Canvas canvas, Expr value) {
        return Extents.size(canvas.g(), Dim.of(value.to(I64)).max(1));
    }

    /** Scales to fit a size without distortion, and centres the result on a fill, as Ultralytics does. */
    public Steps letterbox(int width, int height, Resampler resampler, double fill) {
        Decoder.requireSize(width, height);
        BiFunction<Dim, Dim, Recipe.Frame> framing = (across, down) -> {
            Expr scale = Expr.of(F64, width)
                    .div(across.to(F64))
                    .min(Expr.of(F64, height).div(down.to(F64)));
            BiFunction<Dim, Integer, Dim> fitted = (size, most) ->
                    Dim.of(size.to(F64).mul(scale).round().to(I64)).max(1).min(most);
            return centred(fitted.apply(across, width), fitted.apply(down, height), width, height, fill);
        };
        return add(
                c -> {
                    Recipe.Frame frame = framing.apply(c.width(), c.height());
                    return window(c.resized(frame.innerWidth(), frame.innerHeight(), resampler), frame);
                },
                recipe -> recipe.framed(framing, resampler));
    }

    /** Takes a rectangle, which has to lie inside the image. */
    public Steps crop(int left, int top, int width, int height) {
        Decoder.requireSize(width, height);
        requireMargins(left, top);
        return add(c -> {
            Expr inside = Dim.of((long) left + width)
                    .le(c.width())
                    .and(Dim.of((long) top + height).le(c.height()));
            c.g().check(
                            inside,
                            "expected an image of at least %sx%s to crop, but found %sx%s",
                            (long) left + width,
                            (long) top + height,
                            c.width(),
                            c.height());
            return c.window(Dim.of(left), Dim.of(top), Dim.of(width), Dim.of(height), 0);
        });
    }

    /** Takes the middle. A smaller image is padded with zeros. */
    public Steps centreCrop(int width, int height) {
        Decoder.requireSize(width, height);
        return add(c -> window(c, centred(c.width(), c.height(), width, height, 0)));
    }

    /** Of a margin that is odd, the larger part goes right or below. */
    private static Recipe.Frame centred(Dim innerWidth, Dim innerHeight, int width, int height, double fill) {
        BiFunction<Dim, Dim, Dim> start = (have, want) -> have.minus(want)
                .max(0)
                .floorDiv(2)
                .minus(want.minus(have).max(0).floorDiv(2));
        Dim across = Dim.of(width);
        Dim down = Dim.of(height);
        return new Recipe.Frame(
                innerWidth,
                innerHeight,
                start.apply(innerWidth, across),
                start.apply(innerHeight, down),
                across,
                down,
                fill);
    }

    private static Canvas window(Canvas c, Recipe.Frame frame) {
        return c.window(frame.left(), frame.top(), frame.width(), frame.height(), frame.fill());
    }

    public Steps pad(int left, int top, int right, int bottom, double fill) {
        requireMargins(left, top, right, bottom);
        return add(c -> c.window(
                Dim.of(-left),
                Dim.of(-top),
                Extents.size(c.g(), c.width().plus((long) left + right)),
                Extents.size(c.g(), c.height().plus((long) top + bottom)),
                fill));
    }

    private static void requireMargins(int... margins) {
        if (Arrays.stream(margins).anyMatch(margin -> margin < 0)) {
            throw new OnwardException("expected margins of 0 or more, but found " + Arrays.toString(margins));
        }
    }

    /** Swaps left and right. */
    public Steps flipHorizontally() {
        return add(c -> c.flipped(true));
    }

    /** Swaps top and bottom. */
    public Steps flipVertically() {
        return add(c -> c.flipped(false));
    }

    /**
     * Warps with linear interpolation, as OpenCV's {@code warpAffine} does.
     *
     * @param matrix the two rows of three that take a pixel's x and y to where it goes
     */
    public Steps warp(double[] matrix, int width, int height, double fill) {
        Decoder.requireSize(width, height);
        double determinant = matrix.length == 6 ? matrix[0] * matrix[4] - matrix[1] * matrix[3] : 0;
        if (determinant == 0 || !Arrays.stream(matrix).allMatch(Double::isFinite)) {
            throw new OnwardException(
                    "expected the 6 numbers of an invertible transform, but found " + Arrays.toString(matrix));
        }
        double[] adjugate = {
            matrix[4],
            -matrix[1],
            matrix[1] * matrix[5] - matrix[2] * matrix[4],
            -matrix[3],
            matrix[0],
            matrix[2] * matrix[3] - matrix[0] * matrix[5]
        };
        double[] inverse =
                Arrays.stream(adjugate).map(value -> value / determinant).toArray();
        return add(c -> c.warped(inverse, Dim.of(width), Dim.of(height), fill));
    }

    /** Converts the channels. Alpha is dropped, or added as opaque. */
    public Steps colour(PixelFormat format) {
        if (format == PixelFormat.NV12) {
            throw new OnwardException("expected GREY, RGB, BGR or RGBA to convert to, but found NV12");
        }
        return add(c -> c.coloured(format), recipe -> recipe.coloured(format));
    }

    /** As {@link #normalise(double[], double[])}, alike for all channels. {@code normalise(0, 1)} gives 0 to 1. */
    public Steps normalise(double mean, double deviation) {
        return normalise(new double[] {mean}, new double[] {deviation});
    }

    /** Scales integer samples to between 0 and 1, then subtracts and divides by channel. The result is float32. */
    public Steps normalise(double[] mean, double[] deviation) {
        double[] means = mean.clone();
        double[] deviations = deviation.clone();
        if (!Arrays.stream(means).allMatch(Double::isFinite)
                || !Arrays.stream(deviations).allMatch(value -> value > 0 && Double.isFinite(value))) {
            throw new OnwardException("expected finite means and deviations above 0, but found "
                    + Arrays.toString(means) + " and " + Arrays.toString(deviations));
        }
        UnaryOperator<double[]> inLevels = values -> Arrays.stream(values)
                .map(value -> value * Colours.white(ElementType.UINT8))
                .toArray();
        return add(
                c -> c.normalised(means, deviations),
                recipe -> recipe.scaled(inLevels.apply(means), inLevels.apply(deviations)));
    }

    /** Changes the type without scaling. Towards an integer type, values are rounded and limited. */
    public Steps convert(ElementType type) {
        if (!type.isFloat() && !type.isInteger()) {
            throw new OnwardException("expected a numeric type, but found " + type);
        }
        return add(
                c -> c.converted(type),
                recipe -> type == (recipe.isFloat() ? ElementType.FLOAT32 : ElementType.UINT8)
                        ? Optional.of(recipe)
                        : recipe.scaled(new double[] {0}, new double[] {1}).filter(_ -> type == ElementType.FLOAT32));
    }

    /** Makes the result [channels, height, width] rather than [height, width, channels]. */
    public Steps channelsFirst() {
        return add(c -> c.planar(true), Recipe::planar);
    }

    /** Makes the steps ready to run alone. */
    public Pipeline compile(LoadOptions options) {
        return new Pipeline(this, options);
    }
}
