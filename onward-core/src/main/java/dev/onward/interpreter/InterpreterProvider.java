package dev.onward.interpreter;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.backend.Backend;
import dev.onward.backend.DeviceProvider;
import java.util.List;

/** Offers the reference interpreter as a device. */
public final class InterpreterProvider implements DeviceProvider {
    @Override
    public Device.Kind kind() {
        return Device.Kind.INTERPRETER;
    }

    @Override
    public List<Device.Status> survey() {
        return List.of(new Device.Status(Device.interpreter(), true, "the slow reference for checking results"));
    }

    @Override
    public Backend open(LoadOptions options) {
        options.precision().requireFull(options.device());
        return new Interpreter(options.limits());
    }
}
