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

    /** Work in the background, which ends when it is closed unless a back end has been opened meanwhile. */
    interface Preparation extends AutoCloseable {
        @Override
        void close();
    }

    /** Is told that a model's file of this size is about to be read. */
    default Preparation prepare(long fileBytes) {
        return () -> {};
    }

    /** A back end for one model, or an exception if the device or the precision cannot be had. */
    Backend open(LoadOptions options);
}
