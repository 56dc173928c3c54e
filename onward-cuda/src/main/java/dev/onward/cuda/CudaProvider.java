package dev.onward.cuda;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.Precision;
import dev.onward.backend.Backend;
import dev.onward.backend.DeviceProvider;
import dev.onward.backend.Memory;
import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.driver.Driver;
import dev.onward.cuda.driver.Gpu;
import dev.onward.cuda.driver.Nvrtc;
import dev.onward.cuda.runtime.DeviceMemory;
import java.util.List;
import java.util.stream.IntStream;

/** Offers NVIDIA GPUs. Nothing native is loaded until one is asked for. */
public final class CudaProvider implements DeviceProvider {
    @Override
    public Device.Kind kind() {
        return Device.Kind.CUDA;
    }

    @Override
    public List<Device.Status> survey() {
        try {
            return IntStream.range(0, Driver.get().deviceCount())
                    .mapToObj(CudaProvider::describe)
                    .toList();
        } catch (OnwardException e) {
            return List.of(new Device.Status(Device.cuda(0), false, String.valueOf(e.getMessage())));
        }
    }

    private static Device.Status describe(int ordinal) {
        Driver driver = Driver.get();
        Gpu gpu = driver.gpu(ordinal);
        String found =
                gpu.name() + ", " + (gpu.totalMemory() >> 20) + " MiB, compute capability " + capability(gpu.chip())
                        + ", driver for CUDA " + driver.version() / 1000 + "." + driver.version() % 1000 / 10;
        try {
            Nvrtc nvrtc = compilerFor(gpu);
            return new Device.Status(
                    Device.cuda(ordinal), true, found + ", NVRTC " + nvrtc.version() + " (" + nvrtc.location() + ")");
        } catch (OnwardException e) {
            return new Device.Status(Device.cuda(ordinal), false, found + "; " + e.getMessage());
        }
    }

    private static String capability(Chip chip) {
        return chip.capability() / 10 + "." + chip.capability() % 10;
    }

    private static Nvrtc compilerFor(Gpu gpu) {
        if (gpu.chip().capability() < Chip.OLDEST) {
            throw new OnwardException(
                    "expected a GPU of compute capability 7.5 or newer, but found " + capability(gpu.chip()));
        }
        return Nvrtc.forDriver(Driver.get().version());
    }

    @Override
    public Memory memory(Device device) {
        return DeviceMemory.of(Driver.get().gpu(device.ordinal()));
    }

    @Override
    public Backend open(LoadOptions options) {
        try {
            Gpu gpu = Driver.get().gpu(options.device().ordinal());
            Precision precision = options.precision();
            if ((precision == Precision.TF32 || precision == Precision.BF16)
                    && !gpu.chip().isAmpereOrNewer()) {
                throw new OnwardException(
                        precision + " needs compute capability 8.0, but found " + capability(gpu.chip()));
            }
            return new CudaBackend(
                    gpu, compilerFor(gpu), options, DeviceMemory.of(gpu).share(options.limits()));
        } catch (OnwardException e) {
            throw new OnwardException("cannot use " + options.device() + ": " + e.getMessage(), e);
        }
    }
}
