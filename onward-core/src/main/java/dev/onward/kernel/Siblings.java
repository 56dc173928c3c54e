package dev.onward.kernel;

import dev.onward.ir.Expr;
import dev.onward.ir.Term;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the branches with one condition, and the copies of one fold, that some expressions always evaluate. */
final class Siblings {
    private final Set<Expr> seen = new HashSet<>();
    private final Map<Object, List<Expr>> groups = new LinkedHashMap<>();

    private Siblings() {}

    static List<List<Expr>> of(List<Expr> roots) {
        Siblings siblings = new Siblings();
        roots.forEach(siblings::visit);
        return siblings.groups.values().stream()
                .filter(group -> group.size() > 1)
                .toList();
    }

    private void visit(Expr expr) {
        if (expr.isHost() || !seen.add(expr)) {
            return;
        }
        switch (expr.term()) {
            case Term.Apply apply -> apply.operands().forEach(this::visit);
            case Term.Branch branch -> add(branch.condition(), expr);
            case Term.Result result -> add(result.fold().axes(), expr);
            default -> {}
        }
    }

    private void add(Object key, Expr expr) {
        groups.computeIfAbsent(key, _ -> new ArrayList<>()).add(expr);
    }
}
