package dev.onward.ir;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Visits each distinct part of some expressions once, including the parts inside indices. */
public class Walker {
    private final Set<Expr> seen = new HashSet<>();
    private double repeats = 1;

    /** Every distinct part of an expression, each before its operands. */
    public static List<Expr> parts(Expr root) {
        List<Expr> parts = new ArrayList<>();
        new Walker() {
            @Override
            protected void visit(Expr expr) {
                parts.add(expr);
            }
        }.walk(root);
        return parts;
    }

    public static List<Term.Load> loads(Expr root) {
        List<Term.Load> loads = new ArrayList<>();
        for (Expr part : parts(root)) {
            if (part.term() instanceof Term.Load load) {
                loads.add(load);
            }
        }
        return loads;
    }

    protected void visit(Expr expr) {}

    /** A guess at how often the part being visited runs for one evaluation of the root. */
    protected final double repeats() {
        return repeats;
    }

    public final void walk(Expr expr) {
        if (!seen.add(expr)) {
            return;
        }
        visit(expr);
        switch (expr.term()) {
            case Term.Literal _, Term.Variable _ -> {}
            case Term.Size(Dim dim) -> walk(dim);
            case Term.Apply apply -> apply.operands().forEach(this::walk);
            case Term.Load load -> load.index().forEach(this::walk);
            case Term.Branch(Expr condition, Expr then, Expr otherwise) ->
                List.of(condition, then, otherwise).forEach(this::walk);
            case Term.Checked checked ->
                List.of(checked.condition(), checked.value()).forEach(this::walk);
            case Term.Result(Fold fold, var _) -> {
                fold.axes().extents().forEach(this::walk);
                fold.initial().forEach(this::walk);
                repeating(fold.axes().typicalCount(), () -> fold.next().forEach(this::walk));
                fold.merged().forEach(this::walk);
            }
        }
    }

    public final void walk(Dim dim) {
        if (dim.isHost()) {
            return;
        }
        for (Dim.Product product : dim.products()) {
            for (Atom atom : product.factors()) {
                switch (atom) {
                    case Symbol _ -> {}
                    case Atom.Computed computed -> walk(computed.value());
                    case Atom.Binary binary ->
                        List.of(binary.left(), binary.right()).forEach(this::walk);
                }
            }
        }
    }

    private void repeating(double count, Runnable inside) {
        double outside = repeats;
        repeats *= count;
        inside.run();
        repeats = outside;
    }
}
