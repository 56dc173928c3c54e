package dev.onward.backend;

import dev.onward.Device;
import dev.onward.LoadOptions;
import java.util.List;

/** A kind of device, found through {@link java.util.ServiceLoader}. */
public interface DeviceProvider {
    Device.Kind kind();

    /** The devices of this kind, or one unusable entry that says what is missing and how to get it. */
    List<Device.Status> survey();

    /** The memory that all models on a device share. */
    default Memory memory(Device device) {
        return HostMemory.INSTANCE;
    }

    /** A back end for one model, or an exception if the device or the precision cannot be had. */
    Backend open(LoadOptions options);
}
