package dev.onward;

import java.util.List;

/** The results of a call that stay on the device. Closing this closes them all. */
public record DeviceOutputs(List<String> names, List<DeviceTensor> tensors) implements AutoCloseable {
    public DeviceTensor tensor(int position) {
        return tensors.get(position);
    }

    public DeviceTensor tensor(String name) {
        return tensors.get(Outputs.position(names, name));
    }

    @Override
    public void close() {
        tensors.forEach(DeviceTensor::close);
    }
}
