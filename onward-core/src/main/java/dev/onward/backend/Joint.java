package dev.onward.backend;

import dev.onward.ir.Pointwise;
import dev.onward.ir.Val;
import java.util.List;

/** A back end's offer to run several of its claims as one launch. */
@FunctionalInterface
public interface Joint {
    /**
     * A claimed pattern with its epilogue.
     *
     * @param stored whether anything but the other members needs the output
     */
    record Member(Claim claim, Pointwise epilogue, Val output, boolean stored) {}

    /** As {@link Claim#compile}, with a site for each member. An output that is not stored has no memory. */
    Launcher compile(List<Claim.Site> sites);
}
