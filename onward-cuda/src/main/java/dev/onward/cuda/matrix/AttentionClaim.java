package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.ir.Pattern;
import dev.onward.kernel.ScalarFunction;
import java.util.List;
import java.util.stream.Stream;

/** The offer of the attention template. The size of a head is compiled in, and all other sizes are arguments. */
record AttentionClaim(Products products, Pattern.Attention attention, Format format) implements Claim {
    /** The deepest head for which a tile fits in the 64 KB of shared memory that every GPU has. */
    private static final int DEEPEST = 128;

    static boolean suits(Pattern.Attention attention) {
        return Stream.of(attention.queries().dim(3), attention.values().dim(3))
                .allMatch(depth ->
                        depth.isConstant() && depth.isMultipleOf(8) && depth.value() > 0 && depth.value() <= DEEPEST);
    }

    @Override
    public ElementType storage() {
        return format.storage();
    }

    @Override
    public int alignment() {
        return format.width();
    }

    @Override
    public List<Input> inputs() {
        return Stream.concat(
                        Stream.of(attention.queries(), attention.keys(), attention.values())
                                .map(tensor -> new Input(tensor, Arrangement.LINES)),
                        attention.scores().others().stream().map(mask -> new Input(mask, Arrangement.UNCONVERTED)))
                .toList();
    }

    @Override
    public boolean accepts(ScalarFunction epilogue) {
        return false;
    }

    @Override
    public Launcher compile(Site site) {
        return new AttentionLauncher(this, site);
    }
}
