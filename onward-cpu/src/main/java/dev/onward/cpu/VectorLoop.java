package dev.onward.cpu;

import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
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
 * A loop of a generated kernel whose whole vectors a {@link Sweep} can take over. Its body is straight-line code
 * on consecutive elements, and ends in one store or in one step of a sum, maximum or minimum.
 *
 * @param indices the statements that compute positions from the loop's index
 * @param parameters for each parameter of the sweep, a {@link Stmt.Load} or a {@link Stmt.Declare} of a fixed value
 * @param last the store, or the assignment to the total
 * @param repeatable whether it does no harm to compute an element twice
 */
record VectorLoop(Sweep sweep, List<Stmt> indices, List<Stmt> parameters, Stmt last, boolean repeatable) {
    private static final int MOST_PARAMETERS = MicroKernel.ARGUMENTS - Sweep.FIRST_PARAMETER;

    /** The loop in this form, or null if it has none. */
    static @Nullable VectorLoop of(Stmt.For loop, List<Cell> buffers, Target target) {
        return isWorthwhile(loop, target) ? new Analysis(loop, buffers, target).result() : null;
    }

    static boolean isWorthwhile(Stmt.For loop, Target target) {
        boolean brief = loop.to() instanceof Operand.Literal(var _, long end) && end < Math.max(target.lanes(), 16);
        return target.lanes() > 1 && !brief && loop.step() == 1 && !loop.body().isEmpty();
    }

    private static final class Analysis {
        private final Stmt.For loop;
        private final List<Cell> buffers;
        private final Target target;
        private final Set<Operand> varying = new HashSet<>();
        private final Set<Operand> consecutive = new HashSet<>();
        private final List<Stmt> indices = new ArrayList<>();
        private final List<Stmt> parameters = new ArrayList<>();
        private final List<Stmt.Compute> body = new ArrayList<>();

        /** Locals are numbered afresh, so that the same function in another kernel is equal. */
        private final Map<Operand, Local> renamed = new HashMap<>();

        Analysis(Stmt.For loop, List<Cell> buffers, Target target) {
            this.loop = loop;
            this.buffers = buffers;
            this.target = target;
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
                List<Stmt> reads = statements.stream()
                        .filter(statement -> statement instanceof Stmt.Load load && load.buffer() == buffer)
                        .toList();
                boolean independent =
                        reads.stream().allMatch(read -> Statements.reads(read).contains(index)) || isScratch(buffer);
                return takeAll(statements.subList(0, count - 1)) && isStream(buffer, index) && independent
                        ? finish(value, buffers.get(buffer), null, reads.isEmpty())
                        : null;
            }
            if (count > 1
                    && statements.getLast() instanceof Stmt.Assign(Local total, Operand next)
                    && statements.get(count - 2) instanceof Stmt.Compute(Local sum, Prim prim, List<Operand> terms)
                    && sum.equals(next)
                    && total.type() == Scalar.F32
                    && (prim == Prim.ADD || prim == Prim.MAX || prim == Prim.MIN)
                    && terms.contains(total)
                    && takeAll(statements.subList(0, count - 2))) {
                return finish(terms.get(1 - terms.indexOf(total)), Cell.F32, prim, false);
            }
            return null;
        }

        /** Its rows do not overlap. */
        private boolean isScratch(int buffer) {
            return buffer >= buffers.size() - Interchange.SCRATCH.size();
        }

        private boolean isStream(int buffer, Operand index) {
            return VectorInstructions.supports(buffers.get(buffer), target) && consecutive.contains(index);
        }

        private boolean takeAll(List<Stmt> statements) {
            return statements.stream().allMatch(statement -> switch (statement) {
                case Stmt.Load load
                when isStream(load.buffer(), load.index()) -> {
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

        /** An operand of the function, which makes a value from outside the loop one of its parameters. */
        private @Nullable Operand resolve(Operand operand) {
            if (!(operand instanceof Local local)) {
                return operand;
            }
            if (!varying.contains(local)
                    && !renamed.containsKey(local)
                    && VectorInstructions.hasVectors(local.type())) {
                parameters.add(new Stmt.Declare(local, local));
                return rename(local);
            }
            return renamed.get(local);
        }

        /** Makes parameters of factors and addends, so that layers that differ only in their scales share a sweep. */
        private Stmt.Compute generalised(Stmt.Compute compute, List<Local> names) {
            if (!List.of(Prim.ADD, Prim.SUB, Prim.MUL, Prim.DIV).contains(compute.prim())
                    || compute.target().type() != Scalar.F32) {
                return compute;
            }
            return (Stmt.Compute) Statements.renamed(compute, operand -> {
                // The short forms of functions are recognised by their 1.
                if (!(operand instanceof Operand.Literal(var _, long bits))
                        || Scalar.F32.decode(bits) == 1
                        || names.size() == MOST_PARAMETERS) {
                    return operand;
                }
                names.add(new Local(renamed.size() + names.size(), Scalar.F32));
                parameters.add(new Stmt.Declare(names.getLast(), operand));
                return names.getLast();
            });
        }

        private @Nullable VectorLoop finish(Operand value, Cell results, @Nullable Prim reducer, boolean repeatable) {
            Operand result = resolve(value);
            if (result == null || result.type() != results.scalar() || parameters.size() > MOST_PARAMETERS) {
                return null;
            }
            List<Local> names = new ArrayList<>();
            Map<Integer, Cell> streams = new HashMap<>();
            for (Stmt parameter : parameters) {
                if (parameter instanceof Stmt.Load load) {
                    streams.put(names.size(), buffers.get(load.buffer()));
                }
                names.add(rename(Objects.requireNonNull(Statements.written(parameter))));
            }
            List<Stmt.Compute> general =
                    body.stream().map(compute -> generalised(compute, names)).toList();
            ScalarFunction function = new ScalarFunction(names, general, result);
            return VectorInstructions.supports(function)
                            && names.stream().allMatch(name -> VectorInstructions.hasVectors(name.type()))
                    ? new VectorLoop(
                            new Sweep(function, streams, results, reducer),
                            indices,
                            parameters,
                            loop.body().getLast(),
                            repeatable)
                    : null;
        }
    }
}
