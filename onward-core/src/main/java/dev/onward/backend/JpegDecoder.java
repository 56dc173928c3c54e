package dev.onward.backend;

import dev.onward.Device;
import java.util.Optional;

/** Decodes JPEG files straight into a device's memory. It is found through {@link java.util.ServiceLoader}. */
public interface JpegDecoder {
    /** Finished, dense RGB bytes. The caller frees them. */
    record Pixels(Memory memory, long address, int height, int width) {}

    /** Whether this drives the device, and the library that it needs is installed. */
    boolean supports(Device device);

    /** Empty for a file that this cannot decode, be it damaged or of an unusual kind. */
    Optional<Pixels> decode(Device device, byte[] file);
}
