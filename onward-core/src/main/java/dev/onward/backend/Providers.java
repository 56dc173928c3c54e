package dev.onward.backend;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.ServiceLoader;

/** The back ends on the class path. */
public final class Providers {
    private static final List<DeviceProvider> ALL =
            ServiceLoader.load(DeviceProvider.class, Providers.class.getClassLoader()).stream()
                    .map(ServiceLoader.Provider::get)
                    .toList();

    private Providers() {}

    public static List<DeviceProvider> all() {
        return ALL;
    }

    public static Optional<DeviceProvider> find(Device.Kind kind) {
        return ALL.stream().filter(provider -> provider.kind() == kind).findFirst();
    }

    public static Backend open(LoadOptions options) {
        return of(options.device()).open(options);
    }

    public static Memory memory(Device device) {
        return of(device).memory(device);
    }

    public static DeviceProvider of(Device device) {
        return find(device.kind())
                .orElseThrow(() -> new OnwardException("the device " + device + " needs onward-"
                        + device.kind().name().toLowerCase(Locale.ROOT) + " on the class path"));
    }
}
