package dev.onward.kernel;

import dev.onward.ir.Atom;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/** Spells a {@link Dim} out in 32-bit operations, with the outer loops' terms first so that they can be hoisted. */
record IndexArithmetic(ToIntFunction<Symbol> depth) {
    Expr of(Dim dim) {
        Dim hostPart = Dim.of(dim.offset());
        Map<List<Atom>, Dim> factors = new LinkedHashMap<>();
        for (Dim.Product product : dim.products()) {
            List<Atom> local = new ArrayList<>();
            Dim factor = Dim.of(product.coefficient());
            for (Atom atom : product.factors()) {
                if (Dim.of(atom).isHost()) {
                    factor = factor.times(Dim.of(atom));
                } else {
                    local.add(atom);
                }
            }
            if (local.isEmpty()) {
                hostPart = hostPart.plus(factor);
            } else {
                factors.merge(local, factor, Dim::plus);
            }
        }
        List<Expr> terms = new ArrayList<>();
        factors.forEach(
                (atoms, factor) -> terms.add(atoms.stream().map(this::of).reduce(factor.to(Scalar.I32), Expr::mul)));
        terms.sort(Comparator.comparingInt(
                term -> term.symbols().stream().mapToInt(depth).max().orElse(0)));
        return terms.stream().reduce(hostPart.to(Scalar.I32), Expr::add);
    }

    private Expr of(Atom atom) {
        return switch (atom) {
            case Symbol symbol -> Expr.variable(Scalar.I32, symbol);
            case Atom.Computed computed -> computed.value().to(Scalar.I32);
            case Atom.Binary(Atom.Kind kind, Dim left, Dim right) ->
                switch (kind) {
                    case MIN -> of(left).min(of(right));
                    case MAX -> of(left).max(of(right));
                    case FLOOR_DIV, MOD -> divide(kind == Atom.Kind.MOD, left, of(right.max(1)));
                    case BROADCAST -> throw new IllegalArgumentException("only sizes broadcast");
                };
        };
    }

    private Expr divide(boolean remainder, Dim left, Expr divisor) {
        Expr dividend = of(left);
        if (left.range().min() >= 0) {
            return Expr.apply(remainder ? Prim.INDEX_REM : Prim.INDEX_DIV, Scalar.I32, List.of(dividend, divisor));
        }
        Expr rest = dividend.rem(divisor);
        Expr negative = rest.lt(0);
        return remainder
                ? negative.select(rest.add(divisor), rest)
                : dividend.div(divisor).sub(negative.to(Scalar.I32));
    }
}
