package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Precision;
import java.util.List;
import java.util.OptionalDouble;

/** The relative L2 error that rounding explains. It grows with the coarsest float type that a call has used so far. */
public final class Tolerances {
    private static final double SINGLE = 1e-3;
    private static final double HALF = 0.05;
    private static final double COARSE = 0.25;

    private final OptionalDouble chosen;
    private double sofar = SINGLE;

    public Tolerances(OptionalDouble chosen, List<Precision> precisions) {
        this.chosen = chosen;
        for (Precision precision : precisions) {
            next(
                    switch (precision) {
                        case MODEL, FP32 -> ElementType.FLOAT32;
                        case TF32, FP16 -> ElementType.FLOAT16;
                        case BF16 -> ElementType.BFLOAT16;
                    });
        }
    }

    /** For the next tensor. Integers get it too, since a rounded float may fall on either side of a step. */
    double next(ElementType stored) {
        if (stored.isFloat() && stored.bits() < 32) {
            sofar = Math.max(sofar, stored == ElementType.FLOAT16 ? HALF : COARSE);
        }
        return chosen.orElse(sofar);
    }
}
