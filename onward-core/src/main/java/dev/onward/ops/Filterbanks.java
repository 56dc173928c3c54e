package dev.onward.ops;

import static dev.onward.ElementType.FLOAT64;
import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;

/** The windows and filters of audio front ends. */
public final class Filterbanks {
    private Filterbanks() {}

    /** The window whose value is the sum of {@code weights[k] cos(2 pi k i / period)}. */
    public static Val cosineWindow(GraphBuilder g, ElementType type, Dim size, boolean periodic, double... weights) {
        Expr period = size.minus(periodic ? 0 : 1).to(F64);
        return g.map(type, List.of(size), index -> {
            Expr angle = index.getFirst().to(F64).mul(2 * Math.PI).div(period);
            Expr sum = Expr.of(F64, 0);
            for (int k = weights.length - 1; k >= 0; k--) {
                sum = sum.add(
                        k == 0 ? sum.constant(weights[k]) : angle.mul(k).cos().mul(weights[k]));
            }
            return sum.to(Scalar.of(type));
        });
    }

    /** Triangular filters [length / 2 + 1, bands] whose corners are whole bins, evenly spaced on the mel scale. */
    public static Val mel(
            GraphBuilder g, ElementType type, Dim bands, Dim length, Expr rate, Expr lowest, Expr highest) {
        Expr start = lowest.to(F64).div(700).log1p();
        Expr step =
                highest.to(F64).div(700).log1p().sub(start).div(bands.plus(2).to(F64));
        Val corners = g.map(FLOAT64, List.of(bands.plus(2)), index -> {
            Expr hertz = start.add(step.mul(index.getFirst().to(F64))).expm1().mul(700);
            return hertz.mul(length.plus(1).to(F64)).div(rate.to(F64)).floor();
        });
        return g.map(type, List.of(length.floorDiv(2).plus(1), bands), index -> {
            Expr bin = index.get(0).to(F64);
            Expr low = corners.at(index.get(1));
            Expr peak = corners.at(index.get(1).plus(1));
            Expr high = corners.at(index.get(1).plus(2));
            Expr slope = bin.lt(peak)
                    .select(bin.sub(low).div(peak.sub(low)), high.sub(bin).div(high.sub(peak)));
            return bin.eq(peak).select(bin.constant(1), slope.max(0)).to(Scalar.of(type));
        });
    }
}
