/** Runs models on the CPU. It has no API of its own. */
module dev.onward.cpu {
    requires dev.onward.core;
    requires jdk.incubator.vector;
    requires static jdk.management;

    provides dev.onward.backend.DeviceProvider with
            dev.onward.cpu.CpuProvider;
}
