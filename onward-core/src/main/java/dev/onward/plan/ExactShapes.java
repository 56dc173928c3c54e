package dev.onward.plan;

import dev.onward.LoadOptions;
import dev.onward.ir.Dim;
import dev.onward.ir.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Which input shapes get plans of their own: those that are declared, or else the first call's on a back end that gains
 * from it. The choice never changes, so the same inputs always meet the same kernels.
 */
final class ExactShapes {
    private final Compiler compiler;
    private final Set<List<List<Long>>> chosen = ConcurrentHashMap.newKeySet();
    private volatile boolean awaitsFirst;

    ExactShapes(Compiler compiler, LoadOptions options) {
        this.compiler = compiler;
        this.awaitsFirst = options.shapes().isEmpty() && options.fixedSizes();
    }

    void declare(List<List<Long>> shapes) {
        chosen.add(shapes);
    }

    /** Makes the choices that were made for another copy of the model, so that both build the same graphs. */
    void follow(ExactShapes other) {
        chosen.clear();
        chosen.addAll(other.chosen);
        awaitsFirst = false;
    }

    /**
     * The types of an exact plan for some inputs, or null if they take the general one.
     *
     * @param compileGeneral run before the first choice, which the back end makes from what it has compiled
     */
    @Nullable
    List<Type> typesFor(List<Datum> inputs, Runnable compileGeneral) {
        if ((!awaitsFirst && chosen.isEmpty()) || !inputs.stream().allMatch(Datum.Array.class::isInstance)) {
            return null;
        }
        List<Datum.Array> arrays = inputs.stream().map(Datum.Array.class::cast).toList();
        List<List<Long>> shapes = arrays.stream()
                .map(array -> Arrays.stream(array.shape).boxed().toList())
                .toList();
        if (awaitsFirst) {
            synchronized (compiler) {
                if (awaitsFirst) {
                    compileGeneral.run();
                    if (compiler.backend.specialises()) {
                        chosen.add(shapes);
                    }
                    awaitsFirst = false;
                }
            }
        }
        return chosen.contains(shapes)
                ? arrays.stream()
                        .<Type>map(array -> new Type.Array(array.type, Dim.list(array.shape)))
                        .toList()
                : null;
    }
}
