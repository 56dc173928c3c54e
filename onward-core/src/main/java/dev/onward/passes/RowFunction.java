package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Prim;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A tensor as a function of another's element, of the sum and the sum of squares of that element's row, and of
 * constants for the column. Layer norms and RMS norms are of this form, however a model spells them.
 *
 * @param map the tensor's axes, and a body in terms of the three symbols and of the last axis
 */
record RowFunction(Val source, Op.Map map, Symbol element, Symbol sum, Symbol squares) {
    private static final int MOST_LOADS = 64;

    /** A spread below this share of the squares is lost in the rounding of 16-bit elements. */
    private static final double RESOLUTION = 0x1p-22;

    /** The function that a value is, or null. Its source is the result of a tuned kernel. */
    static @Nullable RowFunction of(Stretch stretch, Val value) {
        Node node = stretch.producer(value);
        if (node == null
                || !(node.op() instanceof Op.Map map)
                || value.element() != ElementType.FLOAT32
                || value.rank() < 2) {
            return null;
        }
        Inliner inliner = new Inliner(stretch, map);
        Expr body = inliner.apply(map.body());
        Set<Symbol> own = Set.of(inliner.element, inliner.sum, inliner.squares);
        boolean plain = inliner.valid
                && body.symbols().contains(inliner.squares)
                && Walker.parts(body).stream().allMatch(part -> switch (part.term()) {
                    case Term.Literal _, Term.Apply _ -> true;
                    case Term.Variable(Symbol symbol) -> own.contains(symbol);
                    case Term.Load _ ->
                        part.type() == Scalar.F32 && PointwiseMaps.isPerChannel(part, map, value.rank() - 1);
                    default -> false;
                });
        return plain && inliner.source != null
                ? new RowFunction(
                        inliner.source, new Op.Map(map.axes(), body), inliner.element, inliner.sum, inliner.squares)
                : null;
    }

    static Expr variable(Symbol symbol) {
        return Expr.variable(Scalar.F32, symbol);
    }

    /** The element less the mean of its row. */
    Expr centred() {
        return variable(element).sub(variable(sum).div(source.dim(-1).to(Scalar.F32)));
    }

    private static final class Inliner extends Rewriter {
        final Symbol element = Symbol.variable();
        final Symbol sum = Symbol.variable();
        final Symbol squares = Symbol.variable();
        /** The element that a fold is at. */
        private final Symbol summand = Symbol.variable();

        private final Stretch stretch;
        private final Op.Map map;
        private @Nullable Dim folded;
        private int loads;

        @Nullable
        Val source;

        boolean valid = true;

        Inliner(Stretch stretch, Op.Map map) {
            this.stretch = stretch;
            this.map = map;
        }

        private Expr invalid(Scalar type) {
            valid = false;
            return Expr.of(type, 0);
        }

        @Override
        protected Expr load(Term.Load load) {
            Val tensor = load.tensor();
            if (tensor.isConstant()) {
                return super.load(load);
            }
            Node producer = stretch.producer(tensor);
            if (!valid || ++loads > MOST_LOADS || producer == null || tensor.element() != ElementType.FLOAT32) {
                return invalid(tensor.scalar());
            }
            if (producer.op() instanceof Op.Map step) {
                return apply(step.at(load.index()));
            }
            source = source == null ? tensor : source;
            List<Dim> index = map.axes().index();
            int last = index.size() - 1;
            if (!source.equals(tensor)
                    || !tensor.shape().equals(map.axes().extents())
                    || !load.index().subList(0, last).equals(index.subList(0, last))) {
                return invalid(Scalar.F32);
            }
            Dim column = load.index().getLast();
            return column.equals(index.getLast())
                    ? variable(element)
                    : Objects.equals(column, folded) ? variable(summand) : invalid(Scalar.F32);
        }

        @Override
        protected List<Expr> fold(Fold fold) {
            Expr term = termOfSum(fold);
            if (term == null) {
                return fold.initial().stream()
                        .map(initial -> invalid(initial.type()))
                        .toList();
            }
            Dim outer = folded;
            folded = fold.axes().index().getFirst();
            Expr body = apply(term);
            folded = outer;
            List<Expr> coefficients = polynomial(body);
            if (coefficients == null) {
                return List.of(invalid(Scalar.F32));
            }
            Expr count = fold.axes().count().to(Scalar.F32);
            List<Expr> sums = List.of(count, variable(sum), variable(squares));
            Expr total = count.constant(0);
            for (int power = 0; power < coefficients.size(); power++) {
                total = plus(total, times(coefficients.get(power), sums.get(power)));
            }
            // The terms of a variance cancel, and rounding must not take it below zero.
            boolean isSquare = body.term() instanceof Term.Apply(Prim prim, List<Expr> factors)
                    && prim == Prim.MUL
                    && factors.get(0).equals(factors.get(1))
                    && coefficients.size() == 3;
            return List.of(
                    isSquare
                            ? total.max(times(coefficients.getLast(), variable(squares))
                                    .mul(RESOLUTION))
                            : total);
        }

        /** What a fold adds up over a whole row, if that is what it does. */
        private @Nullable Expr termOfSum(Fold fold) {
            if (!fold.initial().equals(List.of(Expr.of(Scalar.F32, 0)))
                    || !fold.axes()
                            .extents()
                            .equals(List.of(map.axes().extents().getLast()))
                    || !(fold.next().getFirst().term() instanceof Term.Apply(Prim prim, List<Expr> operands))
                    || prim != Prim.ADD) {
                return null;
            }
            int total = operands.indexOf(variable(fold.accumulators().getFirst()));
            return total < 0 ? null : operands.get(1 - total);
        }

        /** The coefficients of an expression in the summand, lowest power first, if it has no power above 2. */
        private @Nullable List<Expr> polynomial(Expr expr) {
            if (Set.of(sum, squares).containsAll(expr.symbols())) {
                return List.of(expr);
            }
            if (expr.equals(variable(summand))) {
                return List.of(expr.constant(0), expr.constant(1));
            }
            if (!(expr.term() instanceof Term.Apply(Prim prim, List<Expr> operands))
                    || !Set.of(Prim.ADD, Prim.SUB, Prim.MUL).contains(prim)) {
                return null;
            }
            List<Expr> a = polynomial(operands.get(0));
            List<Expr> b = polynomial(operands.get(1));
            if (a == null || b == null || (prim == Prim.MUL && a.size() + b.size() > 4)) {
                return null;
            }
            List<Expr> result = new ArrayList<>();
            for (int i = 0; i < a.size(); i++) {
                for (int j = 0; j < (prim == Prim.MUL ? b.size() : 1); j++) {
                    add(result, i + j, prim == Prim.MUL ? times(a.get(i), b.get(j)) : a.get(i));
                }
            }
            for (int j = 0; prim != Prim.MUL && j < b.size(); j++) {
                add(result, j, prim == Prim.SUB ? times(b.get(j), expr.constant(-1)) : b.get(j));
            }
            return result;
        }

        private static void add(List<Expr> coefficients, int power, Expr term) {
            if (power == coefficients.size()) {
                coefficients.add(term);
            } else {
                coefficients.set(power, plus(coefficients.get(power), term));
            }
        }

        private static boolean is(Expr expr, double value) {
            return Objects.equals(expr, expr.constant(value));
        }

        private static Expr plus(Expr a, Expr b) {
            return is(a, 0) ? b : is(b, 0) ? a : a.add(b);
        }

        private static Expr times(Expr a, Expr b) {
            return is(a, 0) || is(b, 1) ? a : is(b, 0) || is(a, 1) ? b : a.mul(b);
        }
    }
}
