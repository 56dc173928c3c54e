package dev.onward.cuda;

import dev.onward.backend.Allocations;
import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.backend.Launcher;
import dev.onward.backend.Memory;
import dev.onward.backend.Unit;
import dev.onward.cuda.compile.Function;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.driver.Gpu;
import dev.onward.cuda.emit.KernelSource;
import dev.onward.cuda.matrix.Products;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.Faults;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.kernel.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The modules and packed weights of one compiled graph. */
final class CudaUnit implements Unit {
    private final Gpu gpu;
    private final Faults faults;
    private final Consumer<Library> loader;
    private final Library library = new Library();
    private final Allocations weights;
    private final Products products;
    private final List<Integer> faultCodes = new ArrayList<>();

    CudaUnit(Gpu gpu, Memory memory, Products.Setting setting, Faults faults, Consumer<Library> loader) {
        this.gpu = gpu;
        this.faults = faults;
        this.loader = loader;
        this.weights = new Allocations(memory);
        this.products = new Products(setting, library, weights::upload);
    }

    @Override
    public Launcher compile(Call call) {
        Function function = library.generated(call.kernel(), name -> KernelSource.of(call.kernel(), name));
        products.walksForwards();
        int firstFault = faults.add(call.faults());
        IntStream.range(0, call.faults().size()).forEach(fault -> faultCodes.add(firstFault + fault));
        int tasksInABlock = KernelSource.THREADS / call.kernel().team();
        return (binding, queue) -> {
            CudaStream stream = (CudaStream) queue;
            int tasks = binding.count(call.tasks());
            KernelLaunch launch =
                    new KernelLaunch(stream, function, Math.ceilDiv(tasks, tasksInABlock), KernelSource.THREADS);
            call.buffers().forEach(view -> launch.with(binding.address(view)));
            call.arguments().forEach(argument -> launch.with(binding.value(argument)));
            return launch.with(tasks).with(stream.flagAddress()).with(firstFault);
        };
    }

    @Override
    public @Nullable Claim claim(Pattern pattern, Val output) {
        return products.claim(pattern, output);
    }

    @Override
    public @Nullable Joint join(List<Joint.Member> members) {
        return Products.join(members);
    }

    @Override
    public void link() {
        loader.accept(library);
    }

    @Override
    public void close() {
        faults.removeAll(faultCodes);
        library.unload(gpu);
        weights.close();
    }
}
