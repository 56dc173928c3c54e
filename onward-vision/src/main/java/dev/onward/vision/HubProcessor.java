package dev.onward.vision;

import dev.onward.OnwardException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The steps that a {@code preprocessor_config.json} of the Hugging Face hub stands for. */
record HubProcessor(Json config) {
    /** From this size on, a processor with {@code crop_pct} stretches where it would crop. */
    private static final int STRETCHED_FROM = 384;

    /** The files leave some things to their class in the transformers library, which they name. */
    private static final List<String> SIZED_BY_SHORTER_SIDE =
            List.of("Bit", "CLIP", "ConvNext", "Detr", "MobileNet", "MobileViT");

    private static final List<String> SQUARE = List.of("Beit", "DeiT", "Segformer", "ViT");
    private static final List<String> CUBIC = List.of("Beit", "Bit", "CLIP", "ConvNext", "DeiT");

    private boolean isOneOf(List<String> families) {
        String type =
                config.string(config.has("image_processor_type") ? "image_processor_type" : "feature_extractor_type");
        return families.stream().anyMatch(type::startsWith);
    }

    Resampler resampler() {
        int number = config.has("resample") ? config.integer("resample") : isOneOf(CUBIC) ? 3 : 2;
        return switch (number) {
            case 0 -> Resampler.PILLOW_NEAREST;
            case 2 -> Resampler.PILLOW_LINEAR;
            case 3 -> Resampler.PILLOW_CUBIC;
            case 4 -> Resampler.PILLOW_AREA;
            default -> throw unsupported("the filter " + number, "a resampler (--resampler)");
        };
    }

    /** Whether every image comes out at one size. */
    boolean fixesSize() {
        return config.flag("do_center_crop", false)
                || (config.flag("do_resize", true) && (config.has("crop_pct") || sizes().has("height")));
    }

    Steps geometry(Resampler resampler) {
        for (String name : List.of("size_divisor", "pad_size", "ensure_multiple_of")) {
            if (config.has(name)) {
                throw unsupported("'" + name + "'", "a size and a fit (--size, --fit)");
            }
        }
        Steps resized = config.flag("do_resize", true) ? resize(sizes(), resampler) : Steps.start();
        if (!config.flag("do_center_crop", false)) {
            return resized;
        }
        Json crop = config.get("crop_size").orElse("") instanceof Map<?, ?> map
                ? new Json(config.source(), map)
                : square("crop_size");
        return resized.centreCrop(crop.integer("width"), crop.integer("height"));
    }

    private Steps resize(Json size, Resampler resampler) {
        if (size.has("height")) {
            return Steps.start().resize(size.integer("width"), size.integer("height"), resampler);
        }
        int shorter = size.integer("shortest_edge");
        if (config.has("crop_pct")) {
            return shorter >= STRETCHED_FROM
                    ? Steps.start().resize(shorter, shorter, resampler)
                    : Steps.start()
                            .resizeShorter((int) (shorter / config.numbers("crop_pct")[0]), resampler)
                            .centreCrop(shorter, shorter);
        }
        int longest = size.has("longest_edge")
                ? size.integer("longest_edge")
                : config.has("max_size") ? config.integer("max_size") : Integer.MAX_VALUE;
        return Steps.start().resizeShorter(shorter, longest, resampler);
    }

    private Json sizes() {
        if (config.get("size").orElse("") instanceof Map<?, ?> map) {
            return new Json(config.source(), map);
        }
        if (isOneOf(SIZED_BY_SHORTER_SIDE)) {
            return new Json(config.source(), Map.of("shortest_edge", config.integer("size")));
        }
        if (isOneOf(SQUARE)) {
            return square("size");
        }
        throw unsupported("a size that does not say which side it is for", "a size and a fit (--size, --fit)");
    }

    private Json square(String name) {
        return new Json(config.source(), Map.of("height", config.integer(name), "width", config.integer(name)));
    }

    boolean isBgr() {
        return config.flag("do_flip_channel_order", false);
    }

    Steps normalisation() {
        if (config.flag("rescale_offset", false) || config.flag("include_top", false)) {
            throw unsupported("a second scaling", "a normalisation (--mean, --std)");
        }
        double white = !config.flag("do_rescale", true)
                ? 255
                : config.has("rescale_factor") ? 255 * config.numbers("rescale_factor")[0] : 1;
        if (!config.flag("do_normalize", config.has("image_mean"))) {
            return Steps.start().normalise(0, 1 / white);
        }
        Function<String, double[]> ofWhite = name ->
                Arrays.stream(config.numbers(name)).map(value -> value / white).toArray();
        return Steps.start().normalise(ofWhite.apply("image_mean"), ofWhite.apply("image_std"));
    }

    private OnwardException unsupported(String what, String remedy) {
        return new OnwardException(config.source() + ": " + what + " is not supported; state " + remedy + " instead");
    }
}
