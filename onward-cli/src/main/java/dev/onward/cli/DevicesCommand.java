package dev.onward.cli;

import dev.onward.Device;
import dev.onward.OnwardException;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
        name = "devices",
        description = "Lists the devices, and what an unusable one lacks. Fails if the one of --device is not usable.")
final class DevicesCommand extends Subcommand {
    @Override
    public Integer call() {
        Device chosen = loadOptions().device();
        List<Device.Status> found = Device.survey();
        for (Device.Status status : found) {
            String description = (status.usable() ? "" : "not usable: ") + status.description();
            out().printf("%-12s %s%n", status.device(), description.replace("\n", "\n" + " ".repeat(13)));
        }
        if (found.stream()
                .noneMatch(status -> status.usable() && status.device().equals(chosen))) {
            throw new OnwardException("the device " + chosen + " is not usable");
        }
        return 0;
    }
}
