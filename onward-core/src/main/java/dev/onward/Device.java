package dev.onward;

import dev.onward.backend.DeviceProvider;
import dev.onward.backend.Providers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** Where a model runs. */
public record Device(Kind kind, int ordinal) {
    public enum Kind {
        CPU,
        CUDA,
        INTERPRETER
    }

    /** What was found of a device: what it is or, if it is not usable, what is missing and how to get it. */
    public record Status(Device device, boolean usable, String description) {}

    public Device {
        if (ordinal < 0 || (ordinal > 0 && kind != Kind.CUDA)) {
            throw new IllegalArgumentException("there is no " + kind + " device number " + ordinal);
        }
    }

    public static Device cpu() {
        return new Device(Kind.CPU, 0);
    }

    public static Device cuda(int ordinal) {
        return new Device(Kind.CUDA, ordinal);
    }

    /** The slow, bounds-checked reference, for checking results. */
    public static Device interpreter() {
        return new Device(Kind.INTERPRETER, 0);
    }

    /** Reads {@code cpu}, {@code cuda}, {@code cuda:N} or {@code interpreter}. */
    public static Device parse(String name) {
        if (name.matches("cuda:[0-9]{1,4}")) {
            return cuda(Integer.parseInt(name.substring("cuda:".length())));
        }
        return switch (name) {
            case "cpu" -> cpu();
            case "cuda" -> cuda(0);
            case "interpreter" -> interpreter();
            default -> throw new IllegalArgumentException("expected cpu, cuda or cuda:N, but found '" + name + "'");
        };
    }

    /** Looks for every device that the back ends on the class path can drive. */
    public static List<Status> survey() {
        return Providers.all().stream()
                .sorted(Comparator.comparing(DeviceProvider::kind))
                .flatMap(provider -> provider.survey().stream())
                .toList();
    }

    /** What all models and device tensors of this process hold here. */
    public MemoryUse memory() {
        return Failures.translated(() -> MemoryUse.of(Providers.memory(this)));
    }

    /**
     * Bounds {@link #memory} from now on. The default is all of a GPU's memory, and three quarters of the machine's or
     * the container's for the CPU.
     */
    public void limitMemory(long bytes) {
        if (bytes < 1) {
            throw new IllegalArgumentException("expected a limit of 1 or more bytes, but found " + bytes);
        }
        Failures.translated(() -> Providers.memory(this)).setLimit(bytes);
    }

    /**
     * Zeroed host memory for inputs, to be given to {@link Tensor#wrap}. For a GPU it is page-locked and read in place,
     * which saves the host a copy in each call. Getting and freeing it is slow, so keep it for many calls.
     *
     * @param arena frees it when it is closed
     */
    public MemorySegment allocateHost(long bytes, Arena arena) {
        if (bytes < 0) {
            throw new IllegalArgumentException("expected 0 or more bytes, but found " + bytes);
        }
        return Failures.translated(() -> Providers.memory(this).allocateHost(bytes, arena));
    }

    @Override
    public String toString() {
        return kind == Kind.CUDA ? "cuda:" + ordinal : kind.name().toLowerCase(Locale.ROOT);
    }
}
