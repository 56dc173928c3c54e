package dev.onward.ir;

import dev.onward.OnwardException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The values of host symbols during one call, and the evaluation of whatever depends on them alone. */
public final class HostValues {
    private final Map<Symbol, Long> values = new HashMap<>();
    /** Expressions share their parts, so evaluating them as trees could take exponential time. */
    private final Map<Object, Long> known = new HashMap<>();

    public void set(Symbol symbol, long value) {
        Long before = values.put(symbol, value);
        if (before != null && before != value) {
            known.clear();
        }
    }

    public long get(Symbol symbol) {
        Long value = values.get(symbol);
        if (value == null) {
            throw new IllegalStateException(symbol + " has no value yet");
        }
        return value;
    }

    public long[] evaluate(List<Dim> dims) {
        long[] results = new long[dims.size()];
        for (int i = 0; i < results.length; i++) {
            results[i] = evaluate(dims.get(i));
        }
        return results;
    }

    public long evaluate(Dim dim) {
        try {
            long sum = dim.offset();
            for (Dim.Product product : dim.products()) {
                long term = product.coefficient();
                for (Atom atom : product.factors()) {
                    term = Math.multiplyExact(term, evaluate(atom));
                }
                sum = Math.addExact(sum, term);
            }
            return sum;
        } catch (ArithmeticException e) {
            throw new OnwardException("a size computed from the inputs overflows 64 bits", e);
        }
    }

    private long evaluate(Atom atom) {
        return switch (atom) {
            case Symbol symbol -> get(symbol);
            case Atom.Computed computed -> evaluate(computed.value());
            case Atom.Binary binary -> {
                Long value = known.get(binary);
                if (value == null) {
                    value = combine(binary.kind(), evaluate(binary.left()), evaluate(binary.right()));
                    known.put(binary, value);
                }
                yield value;
            }
        };
    }

    private static long combine(Atom.Kind kind, long a, long b) {
        return switch (kind) {
            case FLOOR_DIV -> Math.floorDiv(a, Math.max(b, 1));
            case MOD -> Math.floorMod(a, Math.max(b, 1));
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case BROADCAST -> a == 1 ? b : a;
        };
    }

    /** The bits of a host expression. */
    public long evaluate(Expr expr) {
        if (expr.isLiteral()) {
            return expr.bits();
        }
        Long value = known.get(expr);
        if (value == null) {
            value = compute(expr);
            known.put(expr, value);
        }
        return value;
    }

    private long compute(Expr expr) {
        return switch (expr.term()) {
            case Term.Size(Dim dim) -> expr.type().normalise(evaluate(dim));
            case Term.Apply(Prim prim, List<Expr> operands) -> {
                long a = evaluate(operands.getFirst());
                if (prim == Prim.SELECT) {
                    yield evaluate(operands.get(a != 0 ? 1 : 2));
                }
                long b = operands.size() > 1 ? evaluate(operands.get(1)) : 0;
                long c = operands.size() > 2 ? evaluate(operands.get(2)) : 0;
                yield ScalarMath.apply(prim, operands.getFirst().type(), expr.type(), a, b, c);
            }
            case Term.Branch(Expr condition, Expr then, Expr otherwise) ->
                evaluate(evaluate(condition) != 0 ? then : otherwise);
            case Term.Checked(Expr condition, Expr value, String message) -> {
                if (evaluate(condition) == 0) {
                    throw new OnwardException(message);
                }
                yield evaluate(value);
            }
            default -> throw new IllegalArgumentException(expr + " is not known to the host");
        };
    }
}
