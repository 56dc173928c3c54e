package dev.onward.vision;

import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.source.SourceModel;
import java.util.List;

/** {@link Steps} that are compiled for a device. This is thread-safe, and takes images of any size. */
public final class Pipeline implements AutoCloseable {
    private static final Port RESULT = new Port("pixels", Port.Kind.TENSOR, false, null, null);

    private final Variants variants;

    Pipeline(Steps steps, LoadOptions options) {
        this.variants = new Variants(kind -> Model.compile(
                SourceModel.of(List.of(kind.port("image")), List.of(RESULT), (g, inputs) -> {
                    g.origin("the image steps");
                    return List.of(steps.apply(Canvas.of(g, inputs.getFirst(), kind.format()))
                            .result());
                }),
                options));
    }

    /** The result on the host. */
    public Tensor run(Image image) {
        return variants.run(List.of(image)).getFirst();
    }

    /** The result on the device, for a model or for {@link Image#of(DeviceTensor, PixelFormat)}. */
    public DeviceTensor runOnDevice(Image image) {
        return variants.runOnDevice(List.of(image)).tensor(0);
    }

    @Override
    public void close() {
        variants.close();
    }
}
