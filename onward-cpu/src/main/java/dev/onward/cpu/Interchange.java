package dev.onward.cpu;

import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.Stmt;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Moves a loop over consecutive elements inside the branches and loops that all its passes take alike, so that it
 * becomes a few {@link VectorLoop}s. That is how a pool or a concatenation is vectorised along its channels. A variable
 * that differs between the passes gets a row of scratch memory, and each element meets the same operations in the same
 * order as before.
 */
final class Interchange {
    /** The elements that are taken together, and so the length of a row of scratch memory. */
    private static final int STRIP = 512;

    private static final int MOST_ROWS = 8;

    /** The most vector loops that one loop may become. */
    private static final int MOST_LOOPS = 24;

    static final int SCRATCH_BYTES = MOST_ROWS * STRIP * Float.BYTES;

    /** The buffers that a rewritten kernel has after its own. Both are the thread's scratch memory. */
    static final List<Cell> SCRATCH = List.of(Cell.F32, Cell.I32);

    private final List<Cell> buffers;
    private final Target target;
    private int locals;

    private Interchange(Kernel kernel, Target target) {
        this.buffers =
                Stream.concat(kernel.buffers().stream(), SCRATCH.stream()).toList();
        this.target = target;
        this.locals = kernel.locals();
    }

    static Kernel apply(Kernel kernel, Target target) {
        Interchange interchange = new Interchange(kernel, target);
        List<Stmt> body = interchange.rewrite(kernel.body());
        return new Kernel(
                interchange.buffers, kernel.arguments(), kernel.task(), kernel.team(), interchange.locals, body);
    }

    private List<Stmt> rewrite(List<Stmt> block) {
        return block.stream()
                .map(statement -> switch (statement) {
                    case Stmt.If branch ->
                        new Stmt.If(branch.condition(), rewrite(branch.then()), rewrite(branch.otherwise()));
                    case Stmt.For loop when VectorLoop.of(loop, buffers, target) == null -> rewrite(loop);
                    default -> statement;
                })
                .toList();
    }

    private Stmt rewrite(Stmt.For loop) {
        Set<Operand> varying = VectorLoop.isWorthwhile(loop, target) ? varying(loop) : null;
        Stmt moved = varying == null ? null : new Move(loop, varying).result();
        return moved != null
                ? moved
                : new Stmt.For(loop.index(), loop.from(), loop.to(), loop.step(), rewrite(loop.body()));
    }

    /** The locals that depend on a loop's index, or null unless its passes are independent and take the same path. */
    private static @Nullable Set<Operand> varying(Stmt.For loop) {
        List<Stmt> all = Statements.nested(loop.body()).toList();
        Set<Operand> varying = new HashSet<>(Set.of(loop.index()));
        for (int known = 0; known < varying.size(); ) {
            known = varying.size();
            for (Stmt statement : all) {
                Local written = Statements.written(statement);
                if (written != null && Statements.reads(statement).stream().anyMatch(varying::contains)) {
                    varying.add(written);
                }
            }
        }
        Set<Operand> declared = new HashSet<>();
        for (Stmt statement : all) {
            boolean fits = switch (statement) {
                case Stmt.Declare declare -> declared.add(declare.target());
                case Stmt.Assign assign -> declared.contains(assign.target());
                case Stmt.If _, Stmt.For _ ->
                    Statements.reads(statement).stream().noneMatch(varying::contains);
                case Stmt.Store _ -> statement.equals(loop.body().getLast());
                case Stmt.Load load ->
                    loop.body().getLast() instanceof Stmt.Store store && store.buffer() != load.buffer();
                case Stmt.Compute _, Stmt.Fail _ -> true;
                case Stmt.While _, Stmt.Cooperative _ -> false;
            };
            if (!fits) {
                return null;
            }
        }
        return varying;
    }

    private Local local(Scalar type) {
        return new Local(locals++, type);
    }

    /** The rewriting of one loop. Statements that vary are put off until a store needs them. */
    private final class Move {
        private final Stmt.For loop;
        private final Set<Operand> varying;
        private final Set<Operand> variables = new HashSet<>();
        private final Local first = local(Scalar.I32);
        private final Local end = local(Scalar.I32);

        /** For each variable with a row, the loop's index less its position in the scratch memory. */
        private final Map<Local, Local> rows = new LinkedHashMap<>();

        private int loops;
        private boolean failed;

        Move(Stmt.For loop, Set<Operand> varying) {
            this.loop = loop;
            this.varying = varying;
        }

        /** What is known along one path. */
        private record State(Map<Operand, Stmt> definitions, Map<Local, Operand> unstored) {
            State copy() {
                return new State(new HashMap<>(definitions), new LinkedHashMap<>(unstored));
            }
        }

        @Nullable
        Stmt result() {
            List<Stmt> body = block(loop.body(), new State(new HashMap<>(), new LinkedHashMap<>()), List.of());
            if (failed || loops == 0 || rows.size() > MOST_ROWS) {
                return null;
            }
            Local next = local(Scalar.I32);
            List<Stmt> strip = new ArrayList<>(List.of(
                    new Stmt.Compute(next, Prim.ADD, List.of(first, integer(STRIP))),
                    new Stmt.Compute(end, Prim.MIN, List.of(next, loop.to()))));
            for (Local base : rows.values()) {
                strip.add(new Stmt.Compute(base, Prim.SUB, List.of(first, integer((strip.size() - 2L) * STRIP))));
            }
            strip.addAll(body);
            return new Stmt.For(first, loop.from(), loop.to(), STRIP, strip);
        }

        private static Operand integer(long value) {
            return new Operand.Literal(Scalar.I32, value);
        }

        /** Rewrites a block, at the end of which some variables have to be in their rows. */
        private List<Stmt> block(List<Stmt> statements, State state, List<Local> kept) {
            List<Stmt> out = new ArrayList<>();
            for (int at = 0; at < statements.size() && !failed; at++) {
                Stmt statement = statements.get(at);
                List<Stmt> rest = statements.subList(at + 1, statements.size());
                if (statement instanceof Stmt.If branch && !assigned(branch).isEmpty() && isStraight(rest)) {
                    // Each branch gets its own copy of what follows, which saves storing the value that it chose.
                    out.add(new Stmt.If(
                            branch.condition(),
                            block(
                                    Stream.concat(branch.then().stream(), rest.stream())
                                            .toList(),
                                    state.copy(),
                                    kept),
                            block(
                                    Stream.concat(branch.otherwise().stream(), rest.stream())
                                            .toList(),
                                    state.copy(),
                                    kept)));
                    return out;
                }
                take(statement, state, out);
            }
            storeAll(kept, state, out);
            return out;
        }

        private boolean isStraight(List<Stmt> statements) {
            return statements.stream().allMatch(statement -> assigned(statement).isEmpty());
        }

        /** The varying variables from outside a branch or a loop that it changes. */
        private List<Local> assigned(Stmt control) {
            List<Stmt> inside = Statements.blocks(control).stream()
                    .flatMap(Statements::nested)
                    .toList();
            return inside.stream()
                    .flatMap(statement -> statement instanceof Stmt.Assign assign ? Stream.of(assign.target()) : null)
                    .filter(variable -> varying.contains(variable)
                            && inside.stream()
                                    .noneMatch(s -> s instanceof Stmt.Declare d
                                            && d.target().equals(variable)))
                    .distinct()
                    .toList();
        }

        private void take(Stmt statement, State state, List<Stmt> out) {
            Local written = Statements.written(statement);
            if (statement instanceof Stmt.Declare declare) {
                variables.add(declare.target());
            }
            if (statement instanceof Stmt.If || statement instanceof Stmt.For) {
                List<Local> changed = assigned(statement);
                storeAll(changed, state, out);
                List<List<Stmt>> blocks = Statements.blocks(statement).stream()
                        .map(inner -> block(inner, state.copy(), changed))
                        .toList();
                out.add(
                        statement instanceof Stmt.For inner
                                ? new Stmt.For(inner.index(), inner.from(), inner.to(), inner.step(), blocks.getFirst())
                                : new Stmt.If(((Stmt.If) statement).condition(), blocks.getFirst(), blocks.getLast()));
            } else if (statement instanceof Stmt.Store) {
                emit(Statements.renamed(statement, operand -> current(operand, state, out)), state, out);
            } else if (written == null || !varying.contains(written)) {
                out.add(statement);
            } else if (variables.contains(written)) {
                state.unstored.put(written, current(Statements.reads(statement).getFirst(), state, out));
            } else {
                state.definitions.put(written, Statements.renamed(statement, operand -> current(operand, state, out)));
            }
        }

        /** An operand that keeps the value which this one has now. */
        private Operand current(Operand operand, State state, List<Stmt> out) {
            if (!(operand instanceof Local variable) || !variables.contains(variable)) {
                return operand;
            }
            if (state.unstored.containsKey(variable)) {
                return state.unstored.get(variable);
            }
            Local value = local(variable.type());
            if (varying.contains(variable)) {
                varying.add(value);
                state.definitions.put(value, new Stmt.Load(value, scratch(variable), position(variable, state)));
            } else {
                out.add(new Stmt.Declare(value, variable));
            }
            return value;
        }

        private int scratch(Local variable) {
            failed |= variable.type() != Scalar.F32 && variable.type() != Scalar.I32;
            return buffers.size() - (variable.type() == Scalar.F32 ? 2 : 1);
        }

        /** The variable stands for its own position in the definitions. */
        private Operand position(Local variable, State state) {
            Local base = rows.computeIfAbsent(variable, _ -> local(Scalar.I32));
            state.definitions.computeIfAbsent(
                    variable, _ -> new Stmt.Compute(local(Scalar.I32), Prim.SUB, List.of(loop.index(), base)));
            return variable;
        }

        /** Brings the rows of some variables up to date. What was to be loaded from them before is then lost. */
        private void storeAll(List<Local> changed, State state, List<Stmt> out) {
            for (Local variable : changed) {
                Operand value = state.unstored.remove(variable);
                if (value != null) {
                    emit(new Stmt.Store(scratch(variable), position(variable, state), value), state, out);
                }
                state.definitions
                        .values()
                        .removeIf(known ->
                                known instanceof Stmt.Load load && load.index().equals(variable));
            }
        }

        /** Writes a loop for a store and all that it needs. */
        private void emit(Stmt store, State state, List<Stmt> out) {
            Local index = local(Scalar.I32);
            Map<Operand, Operand> names = new HashMap<>(Map.of(loop.index(), index));
            List<Stmt> body = new ArrayList<>();
            body.add(Statements.renamed(store, operand -> define(operand, state, names, body)));
            Stmt.For vectors = new Stmt.For(index, first, end, 1, body);
            failed = failed || ++loops > MOST_LOOPS || VectorLoop.of(vectors, buffers, target) == null;
            out.add(vectors);
        }

        private Operand define(Operand operand, State state, Map<Operand, Operand> names, List<Stmt> body) {
            if (!varying.contains(operand) || names.containsKey(operand)) {
                return names.getOrDefault(operand, operand);
            }
            Stmt definition = state.definitions.get(operand);
            if (definition == null) {
                failed = true;
                return operand;
            }
            Stmt copy = Statements.renamed(definition, read -> define(read, state, names, body));
            Local name = local(Objects.requireNonNull(Statements.written(copy)).type());
            body.add(
                    copy instanceof Stmt.Load load
                            ? new Stmt.Load(name, load.buffer(), load.index())
                            : new Stmt.Compute(name, ((Stmt.Compute) copy).prim(), ((Stmt.Compute) copy).operands()));
            names.put(operand, name);
            return name;
        }
    }
}
