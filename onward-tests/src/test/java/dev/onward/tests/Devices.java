package dev.onward.tests;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.onward.Device;
import dev.onward.LoadOptions;
import java.util.List;

/** The devices that tests run on. */
public final class Devices {
    /** For {@code @MethodSource}: the interpreter, the CPU and the GPU. */
    public static final String ALL = "dev.onward.tests.Devices#all";

    /** For {@code @MethodSource}: the CPU and the GPU, for work that the interpreter would be too slow for. */
    public static final String FAST = "dev.onward.tests.Devices#fast";

    private static final List<Device.Status> FOUND = Device.survey();

    private Devices() {}

    public static List<Device> all() {
        return chosen(Device.interpreter(), Device.cpu(), Device.cuda(0));
    }

    public static List<Device> fast() {
        return chosen(Device.cpu(), Device.cuda(0));
    }

    /** {@code -Donward.device=cuda} leaves out the others. */
    private static List<Device> chosen(Device... devices) {
        String only = System.getProperty("onward.device");
        return only == null ? List.of(devices) : List.of(Device.parse(only));
    }

    public static boolean isUsable(Device device) {
        return FOUND.stream().anyMatch(status -> status.device().equals(device) && status.usable());
    }

    /** The default options for a device. A test that asks for a GPU is skipped where there is none. */
    public static LoadOptions on(Device device) {
        assumeTrue(device.kind() != Device.Kind.CUDA || isUsable(device), "no usable NVIDIA GPU");
        return LoadOptions.on(device);
    }
}
