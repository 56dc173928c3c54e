package dev.onward.cpu;

import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Stmt;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A loop of a generated kernel whose whole vectors a {@link Sweep} can take over. Its body is straight-line float code
 * on consecutive elements, and ends in one store or in one step of a sum, maximum or minimum.
 *
 * @param indices the statements that compute positions from the loop's index
 * @param parameters for each parameter of the sweep, a {@link Stmt.Load} or a {@link Stmt.Declare} of a fixed value
 * @param last the store, or the assignment to the total
 */
record VectorLoop(Sweep sweep, List<Stmt> indices, List<Stmt> parameters, Stmt last) {
    /** The loop in this form, or null if it has none. */
    static @Nullable VectorLoop of(Stmt.For loop, Kernel kernel, Target target) {
        boolean brief = loop.to() instanceof Operand.Literal(var _, long end) && end < 2L * target.lanes();
        return target.lanes() == 1 || brief || loop.step() != 1 || loop.body().isEmpty()
                ? null
                : new Analysis(loop, kernel).result();
    }

    private static final class Analysis {
        private final Stmt.For loop;
        private final Kernel kernel;
        private final Set<Operand> varying = new HashSet<>();
        private final Set<Operand> consecutive = new HashSet<>();
        private final Set<Integer> loaded = new HashSet<>();
        private final List<Stmt> indices = new ArrayList<>();
        private final List<Stmt> parameters = new ArrayList<>();
        private final List<Stmt.Compute> body = new ArrayList<>();

        /** Locals are numbered afresh, so that the same function in another kernel is equal. */
        private final Map<Operand, Local> renamed = new HashMap<>();

        Analysis(Stmt.For loop, Kernel kernel) {
            this.loop = loop;
            this.kernel = kernel;
            varying.add(loop.index());
            consecutive.add(loop.index());
            loop.body().stream()
                    .map(Statements::written)
                    .filter(Objects::nonNull)
                    .forEach(varying::add);
        }

        @Nullable
        VectorLoop result() {
            List<Stmt> statements = loop.body();
            int count = statements.size();
            if (statements.getLast() instanceof Stmt.Store(int buffer, Operand index, Operand value)) {
                // A loop that reads what it writes may carry values from one element to the next.
                return takeAll(statements.subList(0, count - 1)) && isStream(buffer, index) && !loaded.contains(buffer)
                        ? finish(value, null)
                        : null;
            }
            if (count > 1
                    && statements.getLast() instanceof Stmt.Assign(Local total, Operand next)
                    && statements.get(count - 2) instanceof Stmt.Compute(Local target, Prim prim, List<Operand> terms)
                    && target.equals(next)
                    && total.type() == Scalar.F32
                    && (prim == Prim.ADD || prim == Prim.MAX || prim == Prim.MIN)
                    && terms.contains(total)
                    && takeAll(statements.subList(0, count - 2))) {
                return finish(terms.get(1 - terms.indexOf(total)), prim);
            }
            return null;
        }

        private boolean isStream(int buffer, Operand index) {
            return kernel.buffers().get(buffer) == Cell.F32 && consecutive.contains(index);
        }

        private boolean takeAll(List<Stmt> statements) {
            return statements.stream().allMatch(statement -> switch (statement) {
                case Stmt.Load load
                when isStream(load.buffer(), load.index()) -> {
                    loaded.add(load.buffer());
                    rename(load.target());
                    yield parameters.add(load);
                }
                case Stmt.Compute compute
                when isOffset(compute) -> consecutive.add(compute.target()) && indices.add(compute);
                case Stmt.Compute compute when VectorInstructions.supports(compute) -> take(compute);
                default -> false;
            });
        }

        private boolean isOffset(Stmt.Compute compute) {
            Operand first = compute.operands().getFirst();
            Operand last = compute.operands().getLast();
            boolean forwards = consecutive.contains(first) && !varying.contains(last);
            return (compute.prim() == Prim.SUB && forwards)
                    || (compute.prim() == Prim.ADD
                            && (forwards || (consecutive.contains(last) && !varying.contains(first))));
        }

        private boolean take(Stmt.Compute compute) {
            List<Operand> operands = new ArrayList<>();
            for (Operand operand : compute.operands()) {
                Operand known = resolve(operand);
                if (known == null) {
                    return false;
                }
                operands.add(known);
            }
            return body.add(new Stmt.Compute(rename(compute.target()), compute.prim(), operands));
        }

        private Local rename(Local local) {
            return renamed.computeIfAbsent(local, _ -> new Local(renamed.size(), local.type()));
        }

        /** An operand of the function, which makes a float from outside the loop one of its parameters. */
        private @Nullable Operand resolve(Operand operand) {
            if (!(operand instanceof Local local)) {
                return operand;
            }
            if (!varying.contains(local) && !renamed.containsKey(local) && local.type() == Scalar.F32) {
                parameters.add(new Stmt.Declare(local, local));
                return rename(local);
            }
            return renamed.get(local);
        }

        private @Nullable VectorLoop finish(Operand value, @Nullable Prim reducer) {
            Operand result = resolve(value);
            if (result == null || parameters.size() > MicroKernel.ARGUMENTS - Sweep.FIRST_PARAMETER) {
                return null;
            }
            List<Local> names = parameters.stream()
                    .map(parameter -> rename(Objects.requireNonNull(Statements.written(parameter))))
                    .toList();
            List<Boolean> streams =
                    parameters.stream().map(Stmt.Load.class::isInstance).toList();
            ScalarFunction function = new ScalarFunction(names, body, result);
            return VectorInstructions.supports(function)
                    ? new VectorLoop(
                            new Sweep(function, streams, reducer),
                            indices,
                            parameters,
                            loop.body().getLast())
                    : null;
        }
    }
}
