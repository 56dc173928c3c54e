package dev.onward.cuda.compile;

import dev.onward.cuda.driver.Gpu;
import dev.onward.cuda.driver.Nvrtc;
import dev.onward.cuda.emit.Templates;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ForkJoinTask;
import java.util.function.UnaryOperator;

/** The kernels of one unit: collected as source, then compiled side by side and loaded. */
public final class Library {
    /** Each run of NVRTC has a fixed cost, which small kernels share. */
    private static final int BATCH_CHARACTERS = 24_000;

    private static final int MAX_DYNAMIC_SHARED_BYTES = 8;
    private static final int PREFERRED_CARVEOUT = 9;

    private record Program(StringBuilder source, List<Function> functions) {
        Program() {
            this(new StringBuilder(Templates.PRELUDE), new ArrayList<>());
        }
    }

    private final List<Program> programs = new ArrayList<>();
    private final Map<Object, Function> known = new HashMap<>();
    private final List<Long> modules = new ArrayList<>();
    private Program batch = new Program();

    /** A small kernel, written under whatever name it is given. Equal keys share one copy. */
    public Function generated(Object key, UnaryOperator<String> source) {
        return known.computeIfAbsent(key, _ -> {
            if (batch.source.length() > BATCH_CHARACTERS) {
                batch = new Program();
            }
            if (batch.functions.isEmpty()) {
                programs.add(batch);
            }
            Function function = new Function("kernel" + batch.functions.size(), 0);
            batch.source.append(source.apply(function.name()));
            batch.functions.add(function);
            return function;
        });
    }

    /** An instance of a template, which is compiled and cached on its own. */
    public Function template(String name, String source, int sharedBytes) {
        return known.computeIfAbsent(source, _ -> {
            Program program = new Program();
            program.source.append(source);
            program.functions.add(new Function(name, sharedBytes));
            programs.add(program);
            return program.functions.getFirst();
        });
    }

    /** The text of each run of the compiler. */
    public List<String> sources() {
        return programs.stream().map(program -> program.source.toString()).toList();
    }

    public void load(Gpu gpu, Nvrtc nvrtc, KernelCache cache) {
        List<String> options = nvrtc.options(gpu.chip());
        List<ForkJoinTask<byte[]>> compiles = sources().stream()
                .map(source -> ForkJoinTask.adapt(
                        () -> cache.get(nvrtc.version() + options + source, () -> nvrtc.compile(source, options))))
                .toList();
        compiles.forEach(ForkJoinTask::fork);
        // All must end before any failure is reported, because NVRTC crashes if the process exits under it.
        compiles.reversed().forEach(ForkJoinTask::quietlyJoin);
        List<byte[]> images = compiles.stream().map(ForkJoinTask::join).toList();
        // Kernels overlap on a multiprocessor only if they agree on how its memory is split.
        boolean overlap = gpu.chip().overlapsLaunches()
                && known.values().stream().anyMatch(function -> function.sharedBytes() > 0);
        try (Arena arena = Arena.ofConfined()) {
            for (int i = 0; i < images.size(); i++) {
                long image =
                        arena.allocateFrom(ValueLayout.JAVA_BYTE, images.get(i)).address();
                modules.add(gpu.query("cuModuleLoadData", image));
                for (Function function : programs.get(i).functions) {
                    long name = arena.allocateFrom(function.name()).address();
                    function.resolve(gpu.query("cuModuleGetFunction", modules.getLast(), name));
                    gpu.call("cuFuncSetAttribute", function.handle(), MAX_DYNAMIC_SHARED_BYTES, function.sharedBytes());
                    if (overlap) {
                        gpu.call("cuFuncSetAttribute", function.handle(), PREFERRED_CARVEOUT, 100);
                    }
                }
            }
        }
        programs.clear();
        known.clear();
    }

    public void unload(Gpu gpu) {
        modules.forEach(module -> gpu.call("cuModuleUnload", module));
        modules.clear();
    }
}
