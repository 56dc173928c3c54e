package dev.onward.kernel;

import dev.onward.ir.Axes;
import dev.onward.ir.Cell;
import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.kernel.Operand.Local;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns expressions into the statements of one kernel, computing each once and as far out as is safe. */
final class Lowering {
    private final Code code = new Code();
    private final IndexArithmetic arithmetic = new IndexArithmetic(code::depthOf);
    private final Function<Val, View> storage;
    private final int team;
    private final List<View> buffers = new ArrayList<>();
    private final Map<Expr, Local> arguments = new LinkedHashMap<>();
    private final List<String> faults = new ArrayList<>();
    private final Set<Dim> positive = new HashSet<>();
    private int run = 1;

    Lowering(Function<Val, View> storage, int team) {
        this.storage = storage;
        this.team = team;
    }

    Code code() {
        return code;
    }

    Call finish(Local task, Dim tasks, Dim work) {
        List<Cell> cells = buffers.stream().map(view -> Cell.of(view.type())).toList();
        Kernel kernel =
                new Kernel(cells, List.copyOf(arguments.values()), task, team, code.locals(), code.statements());
        return new Call(kernel, List.copyOf(buffers), List.copyOf(arguments.keySet()), tasks, work, faults);
    }

    /** Notes that the kernel runs only where these sizes are not zero. */
    void assumePositive(List<Dim> sizes) {
        positive.addAll(sizes);
    }

    /** Lets aligned neighbours be loaded together, up to this many. */
    void loadInRunsOf(int count) {
        run = count;
    }

    Operand value(Dim dim) {
        return value(arithmetic.of(dim));
    }

    Operand value(Expr expr) {
        if (expr.isLiteral()) {
            return new Operand.Literal(expr.type(), expr.bits());
        }
        if (expr.term() instanceof Term.Variable(Symbol symbol)) {
            return code.valueOf(symbol);
        }
        if (expr.isHost() && (!expr.canFail() || expr.term() instanceof Term.Size)) {
            return hostValue(expr);
        }
        return code.once(expr, expr.symbols(), () -> List.of(write(expr))).getFirst();
    }

    /** The one place that decides where a run-time size comes from. */
    private Operand hostValue(Expr expr) {
        return arguments.computeIfAbsent(expr, _ -> code.local(expr.type()));
    }

    private Operand write(Expr expr) {
        return switch (expr.term()) {
            case Term.Literal _, Term.Variable _ -> value(expr);
            case Term.Size(Dim dim) -> value(dim);
            case Term.Apply(Prim prim, List<Expr> operands) ->
                code.compute(prim, expr.type(), values(operands).toArray(Operand[]::new));
            case Term.Load(Val tensor, List<Dim> index) -> load(storage.apply(tensor), index, true);
            case Term.Branch _ -> branches(List.of(expr)).getFirst();
            case Term.Checked(Expr condition, Expr checked, String message) -> {
                if (!faults.contains(message)) {
                    faults.add(message);
                }
                code.add(new Stmt.If(
                        value(condition.not()), List.of(new Stmt.Fail(faults.indexOf(message))), List.of()));
                yield value(checked);
            }
            case Term.Result(Fold fold, int position) ->
                code.once(fold, expr.symbols(), () -> fold(fold)).get(position);
        };
    }

    /** Writes one test for branches that share their condition. */
    private List<Operand> branches(List<Expr> group) {
        List<Term.Branch> terms =
                group.stream().map(expr -> (Term.Branch) expr.term()).toList();
        Operand test = value(terms.getFirst().condition());
        List<Expr> otherwise = terms.stream().map(Term.Branch::otherwise).toList();
        List<Local> results = otherwise.stream()
                .map(value -> code.declare(value.isLiteral() ? value(value) : new Operand.Literal(value.type(), 0)))
                .toList();
        List<Stmt> first = branch(
                () -> assign(results, terms.stream().map(Term.Branch::then).toList()));
        List<Stmt> second =
                otherwise.stream().allMatch(Expr::isLiteral) ? List.of() : branch(() -> assign(results, otherwise));
        code.add(new Stmt.If(test, first, second));
        return List.copyOf(results);
    }

    private void assign(List<Local> targets, List<Expr> exprs) {
        List<Operand> values = siblings(exprs);
        for (int i = 0; i < targets.size(); i++) {
            code.add(new Stmt.Assign(targets.get(i), values.get(i)));
        }
    }

    /** Evaluates the elements of a run in step, through shared loops and branches, so that they can share loads. */
    private List<Operand> siblings(List<Expr> exprs) {
        for (List<Expr> group : run > 1 ? Siblings.of(exprs) : List.<List<Expr>>of()) {
            if (code.knows(group.getFirst())) {
                continue;
            }
            if (group.getFirst().term() instanceof Term.Branch) {
                code.remember(group, branches(group).stream().map(List::of).toList());
            } else if (!code.knows(((Term.Result) group.getFirst().term()).fold())) {
                List<Fold> folds = group.stream()
                        .map(result -> ((Term.Result) result.term()).fold())
                        .distinct()
                        .toList();
                List<Operand> totals = fold(Fold.jam(folds));
                int each = totals.size() / folds.size();
                code.remember(
                        folds,
                        IntStream.range(0, folds.size())
                                .mapToObj(i -> totals.subList(i * each, (i + 1) * each))
                                .toList());
            }
        }
        return values(exprs);
    }

    /** Computes the elements of a run here, for use further in. */
    void evaluate(List<Expr> exprs) {
        siblings(exprs);
    }

    private List<Operand> values(List<Expr> exprs) {
        List<Operand> values = new ArrayList<>();
        for (Expr expr : exprs) {
            values.add(value(expr));
        }
        return values;
    }

    List<Stmt> branch(Runnable body) {
        return code.block(Code.Kind.BRANCH, false, body);
    }

    private int buffer(View view) {
        if (!buffers.contains(view)) {
            buffers.add(view);
        }
        return buffers.indexOf(view);
    }

    /** Gives an operand a name that expressions can use. */
    private Expr named(Operand operand) {
        Symbol name = Symbol.variable();
        return Expr.variable(code.bind(name, operand).type(), name);
    }

    /** Loads and decodes an element. One that is {@code unchanging} may be loaded along with its neighbours. */
    Operand load(View view, List<Dim> index, boolean unchanging) {
        Dim position = view.position(index);
        Scalar type = Cell.of(view.type()).scalar();
        int length = unchanging ? runLength(view, position, run) : 1;
        Operand cell;
        if (length == 1) {
            Local target = code.local(type);
            code.add(new Stmt.Load(target, buffer(view), value(position)));
            cell = target;
        } else {
            int within = Math.floorMod(position.offset(), length);
            Dim start = position.minus(within);
            cell = code.once(List.of(view, start), start.symbols(), () -> {
                        List<Local> targets = Stream.generate(() -> code.local(type))
                                .limit(length)
                                .toList();
                        code.add(new Stmt.LoadRun(targets, buffer(view), value(start)));
                        return List.copyOf(targets);
                    })
                    .get(within);
        }
        return value(Codecs.decode(view.type(), named(cell)));
    }

    /** The longest aligned run, of at most 16 bytes and {@code most} cells, in which a position keeps its place. */
    private static int runLength(View view, Dim position, int most) {
        int length = Math.min(most, 16 / view.type().bytes());
        while (!position.minus(position.offset()).isMultipleOf(length)
                || !view.offset().isMultipleOf(length)) {
            length /= 2;
        }
        return length;
    }

    /** Stores values at consecutive positions from an index. */
    void store(View view, List<Dim> index, List<Expr> values) {
        List<Operand> cells =
                siblings(values.stream().map(v -> Codecs.encode(view.type(), v)).toList());
        Dim position = view.position(index);
        int length = runLength(view, position, cells.size());
        length = position.isMultipleOf(length) ? length : 1;
        for (int at = 0; at < cells.size(); at += length) {
            Operand start = value(position.plus(at));
            code.add(
                    length == 1
                            ? new Stmt.Store(buffer(view), start, cells.get(at))
                            : new Stmt.StoreRun(buffer(view), start, List.copyOf(cells.subList(at, at + length))));
        }
    }

    /** Gives the axes the index at a row-major position. */
    void bind(Axes axes, Operand position) {
        Operand rest = position;
        for (int axis = axes.rank() - 1; axis >= 0; axis--) {
            Operand size = axis == 0 ? rest : value(axes.extents().get(axis));
            code.bind(
                    axes.symbols().get(axis), axis == 0 ? rest : code.compute(Prim.INDEX_REM, Scalar.I32, rest, size));
            rest = axis == 0 ? rest : code.compute(Prim.INDEX_DIV, Scalar.I32, rest, size);
        }
    }

    /** A loop that is known to run at least once. */
    void loop(Symbol symbol, Operand from, Operand to, Runnable body) {
        Local index = code.local(Scalar.I32);
        List<Stmt> inside = code.block(Code.Kind.LOOP, false, () -> {
            code.bind(symbol, index);
            body.run();
        });
        code.add(new Stmt.For(index, from, to, 1, inside));
    }

    /** Nested loops over axes that are not empty. */
    void loops(Axes axes, Runnable body) {
        loopsFrom(0, axes, body);
    }

    private void loopsFrom(int axis, Axes axes, Runnable body) {
        if (axis == axes.rank()) {
            body.run();
        } else {
            Operand count = value(axes.extents().get(axis));
            loop(axes.symbols().get(axis), Code.integer(0), count, () -> loopsFrom(axis + 1, axes, body));
        }
    }

    /** Shares the points of axes that are not empty among the lanes of the team. */
    void share(Axes axes, Runnable body) {
        Local position = code.local(Scalar.I32);
        Operand count = value(axes.count());
        Operand lane = lane();
        List<Stmt> inside = code.block(Code.Kind.LOOP, true, () -> {
            bind(axes, position);
            body.run();
        });
        code.add(new Stmt.For(position, lane, count, team, inside));
    }

    private Operand lane() {
        Local lane = code.local(Scalar.I32);
        code.add(new Stmt.Lane(lane));
        return lane;
    }

    /** Whether several lanes are here together, all with the same values. */
    boolean isTogether() {
        return team > 1 && !code.isDivergent();
    }

    /** Writes code that has to run only once for the team. */
    void inOneLane(Runnable body) {
        Operand first = code.compute(Prim.EQ, Scalar.BOOL, lane(), Code.integer(0));
        code.add(new Stmt.If(first, code.block(Code.Kind.BRANCH, true, body), List.of()));
    }

    /** Writes code that runs only if no axis is empty. */
    void unlessEmpty(Axes axes, Runnable body) {
        Expr filled = Expr.TRUE;
        for (Dim extent : axes.extents()) {
            filled = positive.contains(extent) ? filled : filled.and(Dim.ZERO.lt(extent));
        }
        if (filled.isTrue()) {
            body.run();
        } else {
            Operand test = value(filled);
            code.add(new Stmt.If(test, branch(body), List.of()));
        }
    }

    private List<Operand> fold(Fold fold) {
        List<Local> totals = values(fold.initial()).stream().map(code::declare).toList();
        Runnable step = () -> update(totals, fold, fold.next());
        if (!fold.isParallel() || !isTogether()) {
            unlessEmpty(fold.axes(), () -> loops(fold.axes(), step));
            return List.copyOf(totals);
        }
        unlessEmpty(fold.axes(), () -> share(fold.axes(), step));
        for (int distance = 1; distance < team; distance *= 2) {
            int apart = distance;
            List<Stmt> round = branch(() -> {
                for (int i = 0; i < totals.size(); i++) {
                    Local other = code.bind(
                            fold.others().get(i), code.local(totals.get(i).type()));
                    code.add(new Stmt.Exchange(other, totals.get(i), apart));
                }
                update(totals, fold, fold.merged());
            });
            round.forEach(code::add);
        }
        return List.copyOf(totals);
    }

    private void update(List<Local> totals, Fold fold, List<Expr> next) {
        for (int i = 0; i < totals.size(); i++) {
            // With several accumulators one may be assigned from another, so each is read before any is written.
            code.bind(fold.accumulators().get(i), totals.size() == 1 ? totals.get(i) : code.declare(totals.get(i)));
        }
        assign(totals, next);
    }
}
