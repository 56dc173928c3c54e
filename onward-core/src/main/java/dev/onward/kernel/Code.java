package dev.onward.kernel;

import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.kernel.Operand.Local;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The statements of a kernel as they are written: nested blocks, each remembering what it has computed. */
final class Code {
    enum Kind {
        /** May not run, so nothing moves out of it. */
        BRANCH,
        /** Runs at least once, so whatever does not vary in it moves out. */
        LOOP
    }

    private static final class Block {
        final @Nullable Block parent;
        final Kind kind;
        final boolean divergent;
        final int depth;
        final List<Stmt> statements = new ArrayList<>();
        final Map<Object, List<Operand>> known = new HashMap<>();
        final Map<Symbol, Operand> bound = new HashMap<>();

        Block(@Nullable Block parent, Kind kind, boolean divergent) {
            this.parent = parent;
            this.kind = kind;
            this.divergent = divergent || (parent != null && parent.divergent);
            this.depth = parent == null ? 0 : parent.depth + 1;
        }
    }

    private Block current = new Block(null, Kind.BRANCH, false);
    private int locals;

    static Operand integer(long value) {
        return new Operand.Literal(Scalar.I32, value);
    }

    Local local(Scalar type) {
        return new Local(locals++, type);
    }

    int locals() {
        return locals;
    }

    List<Stmt> statements() {
        return List.copyOf(current.statements);
    }

    void add(Stmt statement) {
        current.statements.add(statement);
    }

    Local compute(Prim prim, Scalar type, Operand... operands) {
        Local target = local(type);
        add(new Stmt.Compute(target, prim, List.of(operands)));
        return target;
    }

    Local declare(Operand value) {
        Local target = local(value.type());
        add(new Stmt.Declare(target, value));
        return target;
    }

    /** Whether the lanes of a team may be at different points here. */
    boolean isDivergent() {
        return current.divergent;
    }

    /** Collects what {@code body} writes into a nested block. */
    List<Stmt> block(Kind kind, boolean divergent, Runnable body) {
        Block outer = current;
        Block inner = new Block(outer, kind, divergent);
        current = inner;
        body.run();
        current = outer;
        return List.copyOf(inner.statements);
    }

    /** Ends the statements that the present block holds so far, and keeps what they computed. */
    List<Stmt> take() {
        List<Stmt> taken = statements();
        current.statements.clear();
        return taken;
    }

    <T extends Operand> T bind(Symbol symbol, T value) {
        current.bound.put(symbol, value);
        return value;
    }

    Operand valueOf(Symbol symbol) {
        return Objects.requireNonNull(owner(symbol).bound.get(symbol));
    }

    /** How deep in the nest a symbol gets its value. */
    int depthOf(Symbol symbol) {
        return symbol.isHost() ? 0 : owner(symbol).depth;
    }

    private Block owner(Symbol symbol) {
        for (Block block = current; block != null; block = block.parent) {
            if (block.bound.containsKey(symbol)) {
                return block;
            }
        }
        throw new IllegalStateException(symbol + " is used outside the block that defines it");
    }

    boolean knows(Object key) {
        return known(key) != null;
    }

    private @Nullable List<Operand> known(Object key) {
        for (Block block = current; block != null; block = block.parent) {
            List<Operand> known = block.known.get(key);
            if (known != null) {
                return known;
            }
        }
        return null;
    }

    void remember(List<?> keys, List<List<Operand>> values) {
        for (int i = 0; i < keys.size(); i++) {
            current.known.put(keys.get(i), values.get(i));
        }
    }

    /** Reuses what is known under {@code key}, or writes it outside every loop in which {@code symbols} are fixed. */
    List<Operand> once(Object key, Set<Symbol> symbols, Supplier<List<Operand>> write) {
        List<Operand> known = known(key);
        if (known != null) {
            return known;
        }
        Block start = current;
        while (current.kind == Kind.LOOP
                && current.parent != null
                && Collections.disjoint(current.bound.keySet(), symbols)) {
            current = current.parent;
        }
        List<Operand> values = write.get();
        current.known.put(key, values);
        current = start;
        return values;
    }
}
