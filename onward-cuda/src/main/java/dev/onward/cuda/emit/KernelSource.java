package dev.onward.cuda.emit;

import dev.onward.ir.Cell;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Prints kernels and scalar functions. */
public final class KernelSource {
    /** The threads of a block, which every team's size divides. */
    public static final int THREADS = 256;

    private final StringBuilder out = new StringBuilder();
    private final Kernel kernel;

    private KernelSource(Kernel kernel) {
        this.kernel = kernel;
    }

    /** Its parameters are the buffers, the arguments, the number of tasks, the fault flag and the first fault's code. */
    public static String of(Kernel kernel, String name) {
        KernelSource source = new KernelSource(kernel);
        List<String> parameters = new ArrayList<>();
        // No __restrict__: it allows loads that the compiler may move ahead of the wait for the previous kernel.
        kernel.buffers().forEach(cell -> parameters.add(type(cell) + "* b" + parameters.size()));
        kernel.arguments().forEach(argument -> parameters.add(Expressions.declare(argument)));
        parameters.add("u32 tasks, volatile u32* flag, u32 faults");
        source.line(
                "extern \"C\" __global__ void __launch_bounds__(%d) %s(%s) {",
                THREADS, name, String.join(", ", parameters));
        source.line("launch_next_kernel();");
        source.line("const u32 task = blockIdx.x * %d + threadIdx.x / %d;", THREADS / kernel.team(), kernel.team());
        source.line("const %s = task;", Expressions.declare(kernel.task()));
        source.line("await_previous_kernel();");
        source.line("if (task >= tasks) return;");
        source.write(kernel.body());
        source.line("}");
        return source.out.toString();
    }

    /** A device function {@code float name(const float* x)}, with its parameters in {@code x}. */
    public static String function(String name, ScalarFunction function, boolean approximate) {
        StringBuilder out = new StringBuilder("DEVICE float " + name + "(const float* x) {\n");
        Approximations fast = new Approximations(function);
        for (int i = 0; i < function.parameters().size(); i++) {
            out.append("const " + Expressions.declare(function.parameters().get(i)) + " = x[" + i + "];\n");
        }
        function.body()
                .forEach(step -> out.append(assignment(step, approximate ? fast.of(step) : Expressions.of(step)))
                        .append('\n'));
        return out + "return " + Expressions.of(function.result()) + ";\n}\n";
    }

    private static String assignment(Stmt.Compute compute, String value) {
        return "const " + Expressions.declare(compute.target()) + " = " + value + ";";
    }

    private static String type(Cell cell) {
        return switch (cell) {
            case BYTE -> "u8";
            case SHORT -> "u16";
            case I32, I64, F32, F64 -> Expressions.type(cell.scalar());
        };
    }

    /** Operands among the values are printed as C. */
    @SuppressWarnings("AnnotateFormatMethod")
    private void line(String format, Object... values) {
        for (int i = 0; i < values.length; i++) {
            values[i] = values[i] instanceof Operand operand ? Expressions.of(operand) : values[i];
        }
        out.append(String.format(Locale.ROOT, format, values)).append('\n');
    }

    private void write(List<Stmt> statements) {
        statements.forEach(this::write);
    }

    private void write(Stmt statement) {
        switch (statement) {
            case Stmt.Compute compute -> line("%s", assignment(compute, Expressions.of(compute)));
            case Stmt.Declare(Local target, Operand value) -> line("%s = %s;", Expressions.declare(target), value);
            case Stmt.Assign(Local target, Operand value) -> line("%s = %s;", target, value);
            case Stmt.Load(Local target, int buffer, Operand index) ->
                line("const %s = b%d[%s];", Expressions.declare(target), buffer, index);
            case Stmt.Store(int buffer, Operand index, Operand value) -> line("b%d[%s] = %s;", buffer, index, value);
            case Stmt.If(Operand condition, List<Stmt> then, List<Stmt> otherwise) -> {
                line("if (%s) {", condition);
                write(then);
                if (!otherwise.isEmpty()) {
                    line("} else {");
                    write(otherwise);
                }
                line("}");
            }
            case Stmt.For(Local index, Operand from, Operand.Literal(var _, long end), int step, List<Stmt> body)
            when step > 1 -> {
                // Every lane takes the same turns, so their loads can be in flight together, and later loops reuse
                // them.
                line(
                        "_Pragma(\"unroll %d\") for (u32 first = 0; first < %d; first += %d) {",
                        end <= 8L * step || body.size() < 40 ? 8 : 1, end, step);
                line("const i32 %s = first + %s;", index, from);
                line("if (first + %d <= %d || %s < %d) {", step, end, index, end);
                write(body);
                line("} }");
            }
            case Stmt.For(Local index, Operand from, Operand to, int step, List<Stmt> body) -> {
                line("for (i32 %s = %s; %s < %s; %s += %d) {", index, from, index, to, index, step);
                write(body);
                line("}");
            }
            case Stmt.While(List<Stmt> test, Operand condition, List<Stmt> body) -> {
                line("while (true) {");
                write(test);
                line("if (!%s) break;", condition);
                write(body);
                line("}");
            }
            case Stmt.Fail(int fault) -> line("report(flag, faults + %d); return;", fault);
            case Stmt.Lane(Local target) -> line("const i32 %s = threadIdx.x %% %d;", target, kernel.team());
            case Stmt.Exchange(Local target, Operand value, int distance) ->
                line("const %s = exchange<%d, %d>(%s);", Expressions.declare(target), THREADS, distance, value);
            case Stmt.Barrier _ -> line(kernel.team() == THREADS ? "__syncthreads();" : "__syncwarp();");
            case Stmt.LoadRun(List<Local> targets, int buffer, Operand index) -> {
                Local first = targets.getFirst();
                line("const auto run_%s = load_run<%d>(b%d + %s);", first, targets.size(), buffer, index);
                for (int i = 0; i < targets.size(); i++) {
                    line("const %s = run_%s.cells[%d];", Expressions.declare(targets.get(i)), first, i);
                }
            }
            case Stmt.StoreRun(int buffer, Operand index, List<Operand> values) -> {
                String cell = type(kernel.buffers().get(buffer));
                String cells = values.stream()
                        .map(value -> "(" + cell + ")" + Expressions.of(value))
                        .collect(Collectors.joining(", "));
                line("store_run<%d>(b%d + %s, {%s});", values.size(), buffer, index, cells);
            }
        }
    }
}
