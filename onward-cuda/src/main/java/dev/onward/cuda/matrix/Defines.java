package dev.onward.cuda.matrix;

import dev.onward.backend.Claim;
import dev.onward.cuda.emit.KernelSource;
import dev.onward.kernel.ScalarFunction;
import java.util.List;

/** The macros that turn a template into one kernel. */
final class Defines {
    private final StringBuilder text = new StringBuilder();

    /** Starts with the format, and the function {@code epilogue} of a result and so many other tensors' elements. */
    Defines(Format format, ScalarFunction epilogue, int others) {
        text.append(KernelSource.epilogue(epilogue, format.isNarrow()));
        with("FORMAT", format).with("OTHERS", others);
    }

    Defines(Format format, Claim.Site site) {
        this(format, site.epilogue(), site.others().size());
        with("VECTORS", site.perChannel().size());
    }

    Defines with(String name, Object value) {
        text.append("#define ").append(name).append(' ').append(value).append('\n');
        return this;
    }

    Defines with(String name, boolean value) {
        return with(name, value ? 1 : 0);
    }

    /** A macro from a position to a number. */
    Defines table(String name, List<? extends Number> values) {
        StringBuilder choice = new StringBuilder("(");
        for (int i = 0; i < values.size(); i++) {
            choice.append("(i) == ")
                    .append(i)
                    .append(" ? ")
                    .append(values.get(i))
                    .append(" : ");
        }
        return with(name + "(i)", choice + "0)");
    }

    String before(String template) {
        return text + template;
    }
}
