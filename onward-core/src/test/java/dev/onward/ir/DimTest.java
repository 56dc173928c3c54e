package dev.onward.ir;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class DimTest {
    /** An expression, and the number that plain arithmetic gives for it. */
    private record Both(Dim dim, long value) {}

    private static Both draw(Random random, List<Both> leaves, List<Both> sizes, int depth) {
        if (depth == 0) {
            long constant = random.nextLong(-3, 10);
            return random.nextInt(3) == 0
                    ? new Both(Dim.of(constant), constant)
                    : leaves.get(random.nextInt(leaves.size()));
        }
        Both a = draw(random, leaves, sizes, depth - 1);
        Both b = draw(random, leaves, sizes, random.nextInt(depth));
        Both size = sizes.get(random.nextInt(sizes.size()));
        return switch (random.nextInt(9)) {
            case 0 -> new Both(a.dim.plus(b.dim), a.value + b.value);
            case 1 -> new Both(a.dim.minus(b.dim), a.value - b.value);
            case 2, 3 -> new Both(a.dim.times(size.dim).plus(b.dim), a.value * size.value + b.value);
            case 4, 5 -> new Both(a.dim.floorDiv(size.dim), Math.floorDiv(a.value, size.value));
            case 6 -> new Both(a.dim.mod(size.dim), Math.floorMod(a.value, size.value));
            case 7 -> new Both(a.dim.min(b.dim), Math.min(a.value, b.value));
            default -> new Both(a.dim.max(b.dim), Math.max(a.value, b.value));
        };
    }

    @Property(tries = 20_000, seed = "1")
    void simplifyingNeverChangesAValueOrProvesAFalsehood(@ForAll long seed) {
        Random random = new Random(seed);
        HostValues values = new HostValues();
        Both h = bound(values, Symbol.size("h"), 1 + random.nextInt(7));
        Both w = bound(values, Symbol.size("w"), 1 + random.nextInt(7));
        List<Both> sizes = List.of(
                h,
                w,
                new Both(h.dim.times(w.dim), h.value * w.value),
                new Both(w.dim.floorDiv(2).plus(1), w.value / 2 + 1),
                new Both(Dim.of(2), 2),
                new Both(Dim.of(4), 4),
                new Both(Dim.of(12), 12));
        List<Both> leaves = random.ints(4, 0, sizes.size())
                .mapToObj(sizes::get)
                .map(size -> bound(values, Symbol.index(size.dim), random.nextLong(size.value)))
                .toList();
        Both a = draw(random, leaves, sizes, 4);
        Both b = random.nextBoolean() ? draw(random, leaves, sizes, 2) : sizes.get(random.nextInt(sizes.size()));
        assertThat(values.evaluate(a.dim)).as("%s", a.dim).isEqualTo(a.value);
        assertThat((double) a.value)
                .isBetween(a.dim.range().min(), a.dim.range().max());
        assertThat(!a.dim.isBelow(b.dim) || a.value < b.value)
                .as("%s < %s", a.dim, b.dim)
                .isTrue();
        assertThat(!b.dim.isAtMost(a.dim) || b.value <= a.value)
                .as("%s <= %s", b.dim, a.dim)
                .isTrue();
        assertThat(!a.dim.eq(b.dim).isFalse() || a.value != b.value).isTrue();
    }

    private static Both bound(HostValues values, Symbol symbol, long value) {
        values.set(symbol, value);
        return new Both(symbol.dim(), value);
    }

    @Test
    void aReshapeAndItsInverseLeaveNoDivision() {
        List<Dim> shape = List.of(
                Symbol.size("n").dim(),
                Dim.of(12),
                Symbol.size("h").dim().plus(1).floorDiv(2));
        List<Dim> index = Axes.over(shape).index();
        assertThat(Axes.unflatten(Axes.flatten(index, shape), shape)).isEqualTo(index);
    }

    @Test
    void twoStridedLayersGiveOneDivision() {
        Dim size = Symbol.size("h").dim();
        Window.Axis halving = Window.Axis.of(3, 2, 1);
        assertThat(halving.outputSize(halving.outputSize(size))).isEqualTo(size.ceilDiv(4));
    }

    @Test
    void theEndsOfTheRangeOfALongDoNotOverflow() {
        Dim size = Symbol.size("n").dim();
        assertThat(size.min(Long.MAX_VALUE)).isEqualTo(size);
        assertThat(size.plus(Long.MIN_VALUE).max(0)).isEqualTo(Dim.ZERO);
        assertThat(Symbol.hostValue("x").dim().isBelow(Dim.of(Long.MAX_VALUE))).isFalse();
    }
}
