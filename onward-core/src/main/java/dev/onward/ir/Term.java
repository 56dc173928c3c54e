package dev.onward.ir;

import java.util.List;

/** The forms of an {@link Expr}. */
public sealed interface Term {
    record Literal(long bits) implements Term {}

    /** A size or a position, as an integer. */
    record Size(Dim dim) implements Term {}

    /** An accumulator, or a value that a routine has named. */
    record Variable(Symbol symbol) implements Term {}

    record Apply(Prim prim, List<Expr> operands) implements Term {}

    record Load(Val tensor, List<Dim> index) implements Term {}

    /** Evaluates only the arm that is chosen, so an arm may hold loads that the condition guards. */
    record Branch(Expr condition, Expr then, Expr otherwise) implements Term {}

    /** The value, or a failure of the call where the condition is false. */
    record Checked(Expr condition, Expr value, String message) implements Term {}

    /** One accumulator of a finished fold. */
    record Result(Fold fold, int position) implements Term {}
}
