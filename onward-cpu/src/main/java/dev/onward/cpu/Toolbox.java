package dev.onward.cpu;

import dev.onward.backend.Allocations;
import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.HostMemory;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.kernel.View;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/** What the tuned kernels of one unit share: the common micro-kernels, and the memory for packed constants. */
final class Toolbox implements AutoCloseable {
    final Target target;
    final Gemm gemm;
    final Copier copier;
    private final Allocations memory;
    private final List<Binding.Extent> constants = new ArrayList<>();

    Toolbox(Target target, Memory share) {
        this.target = target;
        this.memory = new Allocations(share);
        this.gemm = new Gemm(target);
        this.copier = new Copier(target);
    }

    /** Zeroed memory that lives as long as the unit. */
    long allocate(long bytes) {
        long address = memory.allocate(bytes);
        HostMemory.at(address, bytes).fill((byte) 0);
        constants.add(new Binding.Extent(address, address + bytes));
        return address;
    }

    long upload(float[] values) {
        long address = allocate((long) values.length * Float.BYTES);
        write(values, values.length, address);
        return address;
    }

    static void write(float[] values, int count, long address) {
        MemorySegment.copy(values, 0, Native.ALL, ValueLayout.JAVA_FLOAT_UNALIGNED, address, count);
    }

    /** Starts warming what a tuned kernel will call, so that this overlaps with packing its weights. */
    List<MicroKernel> prepare(Epilogue epilogue, List<MicroKernel> own) {
        List<MicroKernel> all = new ArrayList<>(own);
        all.addAll(epilogue.kernels());
        return prepare(all);
    }

    List<MicroKernel> prepare(List<MicroKernel> own) {
        List<MicroKernel> all = new ArrayList<>(own);
        all.addAll(copier.kernels());
        Warmer.request(all);
        return all;
    }

    /** A launch of a tuned kernel that takes about so many scalar multiplications. */
    Job job(Stream stream, Binding binding, Claim.Site site, List<MicroKernel> kernels, double multiplications) {
        List<View> views = new ArrayList<>(site.inputs());
        views.addAll(site.others());
        views.add(site.output());
        return job(stream, binding, views, kernels, multiplications);
    }

    /** The same for the views that it touches. */
    Job job(Stream stream, Binding binding, List<View> views, List<MicroKernel> kernels, double multiplications) {
        return new Job(
                (CpuStream) stream, binding, views, constants, kernels, (long) (multiplications / target.lanes()));
    }

    @Override
    public void close() {
        memory.close();
    }
}
