package dev.onward.cpu;

import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.Stmt;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Questions about the statements of a kernel. */
final class Statements {
    private Statements() {}

    /** The blocks that are nested directly in a statement. */
    static List<List<Stmt>> blocks(Stmt statement) {
        return switch (statement) {
            case Stmt.If branch -> List.of(branch.then(), branch.otherwise());
            case Stmt.For loop -> List.of(loop.body());
            case Stmt.While loop -> List.of(loop.test(), loop.body());
            default -> List.of();
        };
    }

    /** The statements of a block and of all the blocks inside it, in order. */
    static Stream<Stmt> nested(List<Stmt> block) {
        return block.stream()
                .flatMap(statement -> Stream.concat(
                        Stream.of(statement), blocks(statement).stream().flatMap(Statements::nested)));
    }

    /** A computation, a load or a store with other operands. */
    static Stmt renamed(Stmt statement, UnaryOperator<Operand> names) {
        return switch (statement) {
            case Stmt.Compute compute ->
                new Stmt.Compute(
                        compute.target(),
                        compute.prim(),
                        compute.operands().stream().map(names).toList());
            case Stmt.Load load -> new Stmt.Load(load.target(), load.buffer(), names.apply(load.index()));
            case Stmt.Store store ->
                new Stmt.Store(store.buffer(), names.apply(store.index()), names.apply(store.value()));
            default -> throw new IllegalArgumentException("cannot rename the operands of " + statement);
        };
    }

    /** What a statement reads, apart from its blocks. */
    static List<Operand> reads(Stmt statement) {
        return switch (statement) {
            case Stmt.Compute compute -> compute.operands();
            case Stmt.Declare declare -> List.of(declare.value());
            case Stmt.Assign assign -> List.of(assign.value());
            case Stmt.Load load -> List.of(load.index());
            case Stmt.Store store -> List.of(store.index(), store.value());
            case Stmt.If branch -> List.of(branch.condition());
            case Stmt.For loop -> List.of(loop.from(), loop.to());
            case Stmt.While loop -> List.of(loop.condition());
            case Stmt.Fail _, Stmt.Cooperative _ -> List.of();
        };
    }

    /** What a statement writes, apart from its blocks. */
    static @Nullable Local written(Stmt statement) {
        return switch (statement) {
            case Stmt.Compute compute -> compute.target();
            case Stmt.Declare declare -> declare.target();
            case Stmt.Assign assign -> assign.target();
            case Stmt.Load load -> load.target();
            case Stmt.For loop -> loop.index();
            default -> null;
        };
    }
}
