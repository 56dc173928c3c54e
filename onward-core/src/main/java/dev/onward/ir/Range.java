package dev.onward.ir;

/** Inclusive bounds on an integer. They are doubles so that they cannot overflow, and widen where they round. */
public record Range(double min, double max) {
    static final Range ALL = new Range(-0x1p63, 0x1p63);
    private static final double EXACT = 0x1p52;

    public Range {
        min = Math.abs(min) < EXACT ? min : Math.nextDown(Math.max(min, -0x1p200));
        max = Math.abs(max) < EXACT ? max : Math.nextUp(Math.min(max, 0x1p200));
    }

    static Range of(long value) {
        return new Range((double) value, (double) value);
    }

    /** The positions along an axis. */
    static Range below(Dim extent) {
        return new Range(0, Math.max(0, Math.min(extent.range().max, Sizes.LIMIT) - 1));
    }

    Range plus(Range other) {
        return new Range(min + other.min, max + other.max);
    }

    Range times(Range other) {
        double a = min * other.min;
        double b = min * other.max;
        double c = max * other.min;
        double d = max * other.max;
        return new Range(Math.min(Math.min(a, b), Math.min(c, d)), Math.max(Math.max(a, b), Math.max(c, d)));
    }

    Range floorDiv(Range divisor) {
        double least = Math.max(divisor.min, 1);
        double most = Math.max(divisor.max, 1);
        return new Range(Math.floor(min / (min < 0 ? least : most)), Math.floor(max / (max < 0 ? most : least)));
    }

    public boolean fitsInt() {
        return min >= Integer.MIN_VALUE && max <= Integer.MAX_VALUE;
    }
}
