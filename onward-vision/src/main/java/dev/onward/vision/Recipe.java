package dev.onward.vision;

import dev.onward.ir.Dim;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * What the commonest steps amount to on bytes of three channels: OpenCV's linear resize or a letterbox with it, and
 * then a change of the channels' order, range and layout. A step that does not fit gives none. {@link OnePass} runs a
 * whole recipe, and any recipe tells which rows of an image are read.
 *
 * @param sizing gives the frame for an image's width and height
 * @param isFloat whether the result is float32 rather than uint8
 * @param isWhole false if this is only the start of the steps
 */
record Recipe(
        PixelFormat format,
        Optional<BiFunction<Dim, Dim, Frame>> sizing,
        List<Channel> channels,
        boolean isFloat,
        boolean isPlanar,
        boolean isWhole) {
    static final int CHANNELS = 3;

    /** The resized image, and the rectangle in its coordinates that is the result. */
    record Frame(Dim innerWidth, Dim innerHeight, Dim left, Dim top, Dim width, Dim height, double fill) {
        static Frame of(Dim width, Dim height) {
            return new Frame(width, height, Dim.ZERO, Dim.ZERO, width, height, 0);
        }
    }

    /** A channel of the result is one of the image, less {@code shift} and over {@code divisor}. */
    record Channel(int source, float shift, float divisor) {}

    /** For no steps. */
    static Recipe of(PixelFormat format) {
        List<Channel> same =
                IntStream.range(0, CHANNELS).mapToObj(i -> new Channel(i, 0, 1)).toList();
        return new Recipe(format, Optional.empty(), same, false, false, format.channels() == CHANNELS);
    }

    Recipe then(Function<Recipe, Optional<Recipe>> step) {
        return (isWhole ? step.apply(this) : Optional.<Recipe>empty())
                .orElseGet(() -> new Recipe(format, sizing, channels, isFloat, isPlanar, false));
    }

    Frame frame(int width, int height) {
        return sizing.orElse(Frame::of).apply(Dim.of(width), Dim.of(height));
    }

    Optional<Recipe> framed(BiFunction<Dim, Dim, Frame> frame, Resampler resampler) {
        return sizing.isEmpty() && !isFloat && resampler == Resampler.OPENCV_LINEAR
                ? Optional.of(new Recipe(format, Optional.of(frame), channels, false, isPlanar, true))
                : Optional.empty();
    }

    Optional<Recipe> coloured(PixelFormat target) {
        return target.channels() == CHANNELS
                ? Optional.of(new Recipe(
                        target, sizing, target == format ? channels : channels.reversed(), isFloat, isPlanar, true))
                : Optional.empty();
    }

    /** Each array is in levels, and has one value or one for each channel. */
    Optional<Recipe> scaled(double[] shifts, double[] divisors) {
        if (isFloat || List.of(shifts, divisors).stream().anyMatch(all -> all.length != 1 && all.length != CHANNELS)) {
            return Optional.empty();
        }
        List<Channel> scaled = IntStream.range(0, CHANNELS)
                .mapToObj(i -> new Channel(channels.get(i).source, (float) shifts[i % shifts.length], (float)
                        divisors[i % divisors.length]))
                .toList();
        return Optional.of(new Recipe(format, sizing, scaled, true, isPlanar, true));
    }

    Optional<Recipe> planar() {
        return Optional.of(new Recipe(format, sizing, channels, isFloat, true, true));
    }
}
