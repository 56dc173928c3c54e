package dev.onward.formats.torch.syntax;

import java.util.List;

/** A statement, with its place in the file as errors name it. */
public sealed interface Statement {
    String place();

    /** An expression for its effect assigns to a variable that nothing reads. */
    record Assign(String place, Expression target, Expression value) implements Statement {
        public static Assign effect(String place, Expression value) {
            return new Assign(place, new Expression.Name(""), value);
        }
    }

    record If(String place, Expression condition, List<Statement> then, List<Statement> otherwise)
            implements Statement {}

    /** Saved code loops only over {@code range(count)}. */
    record For(String place, String counter, Expression count, List<Statement> body) implements Statement {}

    record While(String place, Expression condition, List<Statement> body) implements Statement {}

    record With(String place, Expression manager, String alias, List<Statement> body) implements Statement {}

    record Return(String place, Expression value) implements Statement {}
}
