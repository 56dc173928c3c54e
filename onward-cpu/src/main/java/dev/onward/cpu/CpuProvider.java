package dev.onward.cpu;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.backend.Backend;
import dev.onward.backend.DeviceProvider;
import dev.onward.backend.HostMemory;
import java.util.List;

/** Offers the CPU as a device. */
public final class CpuProvider implements DeviceProvider {
    @Override
    public Device.Kind kind() {
        return Device.Kind.CPU;
    }

    @Override
    public List<Device.Status> survey() {
        String description = System.getProperty("os.arch") + ", "
                + Runtime.getRuntime().availableProcessors() + " processors, " + Target.current();
        return List.of(new Device.Status(Device.cpu(), true, description));
    }

    @Override
    public Preparation prepare(long fileBytes) {
        return HeadStart.forFileOf(fileBytes);
    }

    @Override
    public Backend open(LoadOptions options) {
        options.precision().requireFull(options.device());
        return new CpuBackend(Target.current(), options.threads(), HostMemory.INSTANCE.share(options.limits()));
    }
}
