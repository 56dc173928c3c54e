package dev.onward.cuda.matrix;

import dev.onward.backend.Claim;
import dev.onward.cuda.emit.KernelSource;
import dev.onward.kernel.ScalarFunction;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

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

    Defines window(String axis, int size, int stride, int dilation) {
        return with("K" + axis, size).with("STRIDE_" + axis, stride).with("DILATION_" + axis, dilation);
    }

    /** Where a wgmma finds its operands. */
    enum Operands {
        SHARED,
        LEFT_IN_REGISTERS,
        /** The left in registers, and the right stored with its columns adjacent. */
        RIGHT_TRANSPOSED
    }

    /** The text of a wgmma of so many columns, whose last operand says whether it adds, and a list of its sums. */
    Defines wgmma(String prefix, int columns, Operands operands) {
        int count = columns / 2;
        String type = !format.isNarrow() ? "tf32" : format == Format.FP16 ? "f16" : "bf16";
        int right = count + (operands == Operands.SHARED ? 1 : 4);
        String left = operands == Operands.SHARED ? "%" + count : "{" + list(4, i -> "%" + (count + i)) + "}";
        String transposes = !format.isNarrow()
                ? ""
                : switch (operands) {
                    case SHARED -> ", 0, 0";
                    case LEFT_IN_REGISTERS -> ", 0";
                    case RIGHT_TRANSPOSED -> ", 1";
                };
        String instruction = "wgmma.mma_async.sync.aligned.m64n" + columns + "k" + 2 * format.width() + ".f32." + type
                + "." + type + " {" + list(count, i -> "%" + i) + "}, " + left + ", %" + right + ", %" + (right + 1)
                + ", 1, 1" + transposes + ";";
        return with(prefix + "WGMMA", '"' + instruction + '"')
                .with(prefix + "ACC(d)", list(count, i -> "\"+f\"(d[" + i + "])"));
    }

    private static String list(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(","));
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
