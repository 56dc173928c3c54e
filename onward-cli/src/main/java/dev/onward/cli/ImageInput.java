package dev.onward.cli;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.vision.Image;
import dev.onward.vision.ImagePort;
import dev.onward.vision.Pipeline;
import dev.onward.vision.Resampler;
import dev.onward.vision.Steps;

/** Fits an image to the type, layout and size that an input declares. Floats go from 0 to 1. */
final class ImageInput {
    private ImageInput() {}

    static Tensor of(Image image, Port port) {
        ImagePort target;
        try {
            target = ImagePort.of(port);
        } catch (OnwardException e) {
            throw new OnwardException(e.getMessage() + "; give a .npy file instead", e);
        }
        if (target.batch() > 1) {
            throw new OnwardException("cannot give one image to the input '" + port.name()
                    + "': expected a batch of one, but found " + port.description() + "; give a .npy file instead");
        }
        int width = target.width() < 0 ? image.width() : target.width();
        int height = target.height() < 0 ? image.height() : target.height();
        Steps steps = Steps.start()
                .normalise(0, target.type().isFloat() ? 1 : 1 / 255.0)
                .colour(target.format());
        if (width != image.width() || height != image.height()) {
            steps = steps.resize(width, height, Resampler.PILLOW_LINEAR);
        }
        try (Pipeline pipeline = steps.then(target.finish()).compile(LoadOptions.on(Device.cpu()))) {
            Tensor pixels = pipeline.run(image);
            return target.batch() == 0 ? pixels : pixels.reshape(1, pixels.size(0), pixels.size(1), pixels.size(2));
        }
    }
}
