package dev.onward.ir;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Rebuilds expressions with symbols replaced, simplifying on the way. Subclasses also replace loads and folds. */
public class Rewriter {
    private final Map<Symbol, Dim> positions = new HashMap<>();
    private final Map<Symbol, Expr> variables = new HashMap<>();
    private final Map<Expr, Expr> done = new HashMap<>();
    private final Map<Dim, Dim> doneDims = new HashMap<>();

    public final Rewriter bind(Symbol symbol, Dim position) {
        positions.put(symbol, position);
        return this;
    }

    public final Rewriter bind(Symbol variable, Expr value) {
        variables.put(variable, value);
        return this;
    }

    public final Rewriter bind(Axes axes, List<Dim> index) {
        for (int axis = 0; axis < axes.rank(); axis++) {
            bind(axes.symbols().get(axis), index.get(axis));
        }
        return this;
    }

    final Rewriter bindVariables(List<Symbol> symbols, List<Expr> values) {
        for (int i = 0; i < symbols.size(); i++) {
            variables.put(symbols.get(i), values.get(i));
        }
        return this;
    }

    /** Takes over the bindings of an enclosing rewrite. */
    final Rewriter inherit(Rewriter outer) {
        positions.putAll(outer.positions);
        variables.putAll(outer.variables);
        return this;
    }

    protected Expr load(Term.Load load) {
        return load.tensor().at(applyDims(load.index()));
    }

    protected List<Expr> fold(Fold fold) {
        Axes axes = new Axes(fold.axes().symbols(), applyDims(fold.axes().extents()));
        return new Fold(
                        axes,
                        fold.accumulators(),
                        applyAll(fold.initial()),
                        applyAll(fold.next()),
                        fold.others(),
                        applyAll(fold.merged()))
                .results();
    }

    /** What stands for an expression that the host can evaluate. Null rebuilds it from its parts. */
    protected @Nullable Expr hostValue(Expr value) {
        return null;
    }

    /** The bits that stand for a part of a position that the host can evaluate. Null keeps it. */
    protected @Nullable Expr hostPosition(Dim position) {
        return null;
    }

    public final Expr apply(Expr expr) {
        Expr result = done.get(expr);
        if (result == null) {
            result = expr.isHost() ? hostValue(expr) : null;
            result = result != null ? result : rebuild(expr);
            done.put(expr, result);
        }
        return result;
    }

    private Expr rebuild(Expr expr) {
        return switch (expr.term()) {
            case Term.Literal _ -> expr;
            case Term.Size(Dim dim) -> apply(dim).to(expr.type());
            case Term.Variable(Symbol symbol) -> variables.getOrDefault(symbol, expr);
            case Term.Apply(Prim prim, List<Expr> operands) -> Expr.apply(prim, expr.type(), applyAll(operands));
            case Term.Load load -> load(load);
            case Term.Branch(Expr condition, Expr then, Expr otherwise) ->
                Expr.when(apply(condition), () -> apply(then), () -> apply(otherwise));
            case Term.Checked(Expr condition, Expr value, String message) ->
                Expr.checked(apply(condition), apply(value), message);
            case Term.Result(Fold fold, int position) -> fold(fold).get(position);
        };
    }

    public final Dim apply(Dim dim) {
        if (dim.isHost()) {
            Expr bits = hostPosition(dim);
            return bits == null ? dim : Dim.computed(bits, null);
        }
        Dim result = doneDims.get(dim);
        if (result == null) {
            result = dim.replace(this::rebuild);
            doneDims.put(dim, result);
        }
        return result;
    }

    private Dim rebuild(Atom atom) {
        return switch (atom) {
            case Symbol symbol when positions.containsKey(symbol) -> positions.get(symbol);
            case Symbol symbol -> symbol.isHost() ? apply(symbol.dim()) : symbol.dim();
            case Atom.Computed(Expr value, Dim extent) ->
                Dim.computed(apply(value), extent == null || hostPosition(extent) != null ? null : extent);
            case Atom.Binary(Atom.Kind kind, Dim left, Dim right) ->
                switch (kind) {
                    case FLOOR_DIV -> apply(left).floorDiv(apply(right));
                    case MOD -> apply(left).mod(apply(right));
                    case MIN -> apply(left).min(apply(right));
                    case MAX -> apply(left).max(apply(right));
                    case BROADCAST -> apply(left).broadcast(apply(right));
                };
        };
    }

    public final List<Expr> applyAll(List<Expr> exprs) {
        List<Expr> results = new ArrayList<>(exprs.size());
        for (Expr expr : exprs) {
            results.add(apply(expr));
        }
        return results;
    }

    public final List<Dim> applyDims(List<Dim> dims) {
        List<Dim> results = new ArrayList<>(dims.size());
        for (Dim dim : dims) {
            results.add(apply(dim));
        }
        return results;
    }
}
