package dev.onward.plan;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.backend.JpegDecoder;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Gives what a device's JPEG decoder yields an owner. */
public final class ResidentJpegs {
    private static final List<JpegDecoder> DECODERS =
            ServiceLoader.load(JpegDecoder.class, ResidentJpegs.class.getClassLoader()).stream()
                    .map(ServiceLoader.Provider::get)
                    .toList();

    private ResidentJpegs() {}

    public static boolean supports(Device device) {
        return decoder(device).isPresent();
    }

    public static Optional<Resident> decode(Device device, byte[] file) {
        return decoder(device)
                .flatMap(decoder -> decoder.decode(device, file))
                .map(pixels -> new Resident(
                        pixels.memory(),
                        pixels.address(),
                        ElementType.UINT8,
                        new long[] {pixels.height(), pixels.width(), 3},
                        () -> pixels.memory().free(pixels.address())));
    }

    private static Optional<JpegDecoder> decoder(Device device) {
        return DECODERS.stream().filter(decoder -> decoder.supports(device)).findFirst();
    }
}
