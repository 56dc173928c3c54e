package dev.onward.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.backend.Launch;
import dev.onward.cuda.compile.Function;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** One kernel with its grid and arguments. */
public final class KernelLaunch implements Launch {
    private static final int PROGRAMMATIC_STREAM_SERIALIZATION = 6;
    private static final int CONFIG_BYTES = 56;
    private static final int ATTRIBUTE_BYTES = 72;

    private final CudaStream stream;
    private final Function function;
    private final int blocks;
    private final int threads;
    private final List<long[]> arguments = new ArrayList<>();

    public KernelLaunch(CudaStream stream, Function function, long blocks, int threads) {
        this.stream = stream;
        this.function = function;
        this.blocks = Math.toIntExact(blocks);
        this.threads = threads;
    }

    /** Adds an argument: a pointer, a scalar in the low bytes of a word, or a structure of whole words. */
    public KernelLaunch with(long... words) {
        arguments.add(words);
        return this;
    }

    @Override
    public void run() {
        runAfter(0);
    }

    /** After other kernels of its sequence it may start before the last has ended; it waits before it touches a tensor. */
    void runAfter(int kernels) {
        boolean overlap = kernels > 0 && stream.gpu().chip().overlapsLaunches();
        long words = arguments.size();
        for (long[] argument : arguments) {
            words += argument.length;
        }
        // A CUlaunchConfig, its one CUlaunchAttribute, the pointers to the arguments, and the arguments.
        MemorySegment memory = stream.parameters(CONFIG_BYTES + ATTRIBUTE_BYTES + 8 * words);
        int[] shape = {blocks, 1, 1, threads, 1, 1, function.sharedBytes()};
        MemorySegment.copy(shape, 0, memory, JAVA_INT, 0, shape.length);
        memory.set(JAVA_LONG, 32, stream.handle());
        memory.set(JAVA_LONG, 40, memory.address() + CONFIG_BYTES);
        memory.set(JAVA_INT, 48, overlap ? 1 : 0);
        memory.set(JAVA_INT, CONFIG_BYTES, PROGRAMMATIC_STREAM_SERIALIZATION);
        memory.set(JAVA_INT, CONFIG_BYTES + 8, 1);
        long pointers = CONFIG_BYTES + ATTRIBUTE_BYTES;
        long at = pointers + 8L * arguments.size();
        for (int i = 0; i < arguments.size(); i++) {
            long[] argument = arguments.get(i);
            memory.set(JAVA_LONG, pointers + 8L * i, memory.address() + at);
            MemorySegment.copy(argument, 0, memory, JAVA_LONG, at, argument.length);
            at += 8L * argument.length;
        }
        stream.gpu().call("cuLaunchKernelEx", memory.address(), function.handle(), memory.address() + pointers, 0);
    }
}
