package dev.onward.cuda.matrix;

import dev.onward.backend.Stream;
import dev.onward.cuda.compile.Function;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.runtime.CudaStream;
import dev.onward.cuda.runtime.KernelLaunch;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The instances of a template that one layer has, each for a tile. */
final class Variants<T> {
    private final Library library;
    private final String name;
    private final Map<T, Function> kernels = new LinkedHashMap<>();

    Variants(Products products, String name) {
        this.library = products.library();
        this.name = name;
    }

    void add(T tile, String source, int sharedBytes) {
        kernels.put(tile, library.template(name, source, sharedBytes));
    }

    Set<T> tiles() {
        return kernels.keySet();
    }

    /** A launch that still needs its arguments. */
    KernelLaunch launch(T tile, Stream stream, long blocks, int threads) {
        return new KernelLaunch((CudaStream) stream, Objects.requireNonNull(kernels.get(tile)), blocks, threads);
    }
}
