package dev.onward.backend;

import dev.onward.ir.Node;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.kernel.Call;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Owns the code and packed weights of one compiled graph. One thread builds it; after {@link #link} any may run it. */
public interface Unit extends AutoCloseable {
    /** The launcher for a generated kernel, usable after {@link #link}. */
    Launcher compile(Call call);

    /** Shows the nodes whose patterns are offered next. */
    default void survey(List<Node> nodes) {}

    /** Offers a tuned kernel for a pattern, or with null leaves its definition to run. This prepares nothing yet. */
    @Nullable
    Claim claim(Pattern pattern, Val output);

    /**
     * Offers one launch for several claims, or null. They come in the graph's order, and the last reads the output or
     * the input of an earlier one. This prepares nothing yet.
     */
    default @Nullable Joint join(List<Joint.Member> members) {
        return null;
    }

    /** Finishes whatever compiling was put off. */
    void link();

    @Override
    void close();
}
