package dev.onward;

import dev.onward.plan.ResidentJpegs;
import java.util.Optional;

/** A device's own JPEG decoder. {@code Image.read} of onward-vision uses it, and also heeds the orientation. */
public final class DeviceJpegs {
    private DeviceJpegs() {}

    /** Whether the device has a decoder, as an NVIDIA GPU does where nvJPEG is installed. */
    public static boolean isAvailable(Device device) {
        return ResidentJpegs.supports(device);
    }

    /** The stored pixels as uint8 [height, width, 3]; empty if there is no decoder, or if it refuses the file. */
    public static Optional<DeviceTensor> decode(Device device, byte[] file) {
        return Failures.translated(() -> ResidentJpegs.decode(device, file))
                .map(resident -> new DeviceTensor(device, resident));
    }
}
