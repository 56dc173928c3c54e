package dev.onward.vision;

import dev.onward.DeviceTensor;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.source.SourceModel;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@link Steps} that are compiled for a device. This is thread-safe, and takes images of any size. */
public final class Pipeline implements AutoCloseable {
    private static final Port RESULT = new Port("pixels", Port.Kind.TENSOR, false, null, null);

    private final Variants variants;
    private final Map<Variants.Kind, OnePass> passes;

    Pipeline(Steps steps, LoadOptions options) {
        this.variants = new Variants(
                steps,
                options,
                kind -> Model.compile(
                        SourceModel.of(List.of(kind.port("image")), List.of(RESULT), (g, inputs) -> {
                            g.origin("the image steps");
                            return List.of(steps.apply(Canvas.of(g, inputs.getFirst(), kind.format()))
                                    .result());
                        }),
                        options));
        this.passes = OnePass.of(steps, options);
    }

    private Optional<OnePass> onePass(Image image) {
        return Optional.ofNullable(passes.get(Variants.Kind.of(image)))
                .filter(_ -> image.devicePixels().isEmpty());
    }

    /** The result on the host. */
    public Tensor run(Image image) {
        return onePass(image)
                .map(pass -> pass.run(image))
                .orElseGet(() -> variants.run(List.of(image)).getFirst());
    }

    /**
     * Writes a float32 result to an array of exactly its length, which spares a loop over frames a new one for each.
     *
     * @return a tensor that reads the array in place
     */
    public Tensor run(Image image, float[] target) {
        OnePass pass = onePass(image).filter(OnePass::isFloat).orElse(null);
        MemorySegment memory = MemorySegment.ofArray(target);
        if (pass != null) {
            Tensor result = Tensor.wrap(ElementType.FLOAT32, memory, pass.shape(image));
            pass.run(image, target);
            return result;
        }
        Tensor fresh = run(image);
        if (fresh.type() != ElementType.FLOAT32) {
            throw new OnwardException("expected steps that give float32, but they give " + fresh);
        }
        Tensor result = Tensor.wrap(ElementType.FLOAT32, memory, fresh.shape());
        memory.copyFrom(fresh.data());
        return result;
    }

    /** The result on the device, for a model or for {@link Image#of(DeviceTensor, PixelFormat)}. */
    public DeviceTensor runOnDevice(Image image) {
        return variants.runOnDevice(List.of(image)).tensor(0);
    }

    @Override
    public void close() {
        passes.clear();
        variants.close();
    }
}
