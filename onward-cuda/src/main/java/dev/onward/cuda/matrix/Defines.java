package dev.onward.cuda.matrix;

import dev.onward.backend.Claim;
import dev.onward.cuda.emit.KernelSource;
import dev.onward.ir.Window;
import dev.onward.kernel.ScalarFunction;
import java.util.List;

/** The macros that turn a template into one kernel. */
final class Defines {
    private final StringBuilder text = new StringBuilder();
    private final Format format;

    Defines(Format format) {
        this.format = format;
        with("FORMAT", format);
    }

    /** Starts with the format, the site's {@code epilogue}, and how many tensors and vectors that reads. */
    Defines(Format format, Claim.Site site) {
        this(format);
        function("epilogue", site.epilogue())
                .with("OTHERS", site.others().size())
                .with("VECTORS", site.perChannel().size());
    }

    Defines function(String name, ScalarFunction function) {
        text.append(KernelSource.function(name, function, format.isNarrow()));
        return this;
    }

    Defines window(String axis, Window.Axis window) {
        return with("K" + axis, window.size())
                .with("STRIDE_" + axis, window.stride())
                .with("DILATION_" + axis, window.dilation());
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
