package dev.onward.cuda;

import dev.onward.LoadOptions;
import dev.onward.backend.Backend;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Unit;
import dev.onward.cuda.compile.Choices;
import dev.onward.cuda.compile.KernelCache;
import dev.onward.cuda.driver.Gpu;
import dev.onward.cuda.driver.Nvrtc;
import dev.onward.cuda.matrix.Products;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.Faults;
import dev.onward.kernel.Schedule;
import dev.onward.passes.Pass;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** One GPU as one model uses it. */
final class CudaBackend implements Backend {
    private static final KernelCache CACHE = KernelCache.ofUser();

    private final Gpu gpu;
    private final Nvrtc nvrtc;
    private final Products.Setting setting;
    private final Memory memory;
    private final Faults faults = new Faults();

    CudaBackend(Gpu gpu, Nvrtc nvrtc, LoadOptions options, Memory memory) {
        this.gpu = gpu;
        this.nvrtc = nvrtc;
        this.setting = new Products.Setting(
                gpu.chip(), options.precision(), new Choices(CACHE, gpu.name(), options.tunes()), new AtomicBoolean());
        this.memory = memory;
    }

    @Override
    public Memory memory() {
        return memory;
    }

    @Override
    public Schedule schedule() {
        return Schedule.THREADS;
    }

    @Override
    public List<Pass> passes() {
        return Products.passes(setting);
    }

    @Override
    public boolean specialises() {
        return setting.gainsFromFixedSizes().get();
    }

    @Override
    public Unit newUnit() {
        return new CudaUnit(gpu, memory, setting, faults, library -> library.load(gpu, nvrtc, CACHE));
    }

    @Override
    public Stream newStream() {
        return new CudaStream(gpu, memory, faults);
    }

    @Override
    public void close() {}
}
