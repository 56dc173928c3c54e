package dev.onward.ir;

import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What an expression depends on, kept with it so that no analysis has to walk it again. */
record Uses(Set<Symbol> symbols, int flags) {
    static final int LOCAL = 1;
    static final int LOAD = 2;
    static final int FOLD = 4;
    static final int CHECK = 8;
    static final Uses NOTHING = new Uses(Set.of(), 0);

    static Uses of(Atom atom) {
        return switch (atom) {
            case Symbol symbol -> new Uses(Set.of(symbol), symbol.isHost() ? 0 : LOCAL);
            case Atom.Binary binary -> binary.left().uses().and(binary.right().uses());
            case Atom.Computed computed -> computed.value().uses();
        };
    }

    /** Of all the factors, in time that is linear in their number. */
    static Uses of(List<Dim.Product> products) {
        Set<Symbol> symbols = Set.of();
        boolean own = false;
        int flags = 0;
        for (Dim.Product product : products) {
            for (Atom atom : product.factors()) {
                Uses more = of(atom);
                flags |= more.flags;
                if (symbols.isEmpty()) {
                    symbols = more.symbols;
                } else if (!symbols.containsAll(more.symbols)) {
                    symbols = own ? symbols : new HashSet<>(symbols);
                    own = true;
                    symbols.addAll(more.symbols);
                }
            }
        }
        return symbols.isEmpty() ? NOTHING.with(flags) : new Uses(symbols, flags);
    }

    Uses and(Uses other) {
        if (symbols.containsAll(other.symbols)) {
            return with(other.flags);
        }
        if (other.symbols.containsAll(symbols)) {
            return other.with(flags);
        }
        Set<Symbol> both = new HashSet<>(symbols);
        both.addAll(other.symbols);
        return new Uses(both, flags | other.flags);
    }

    Uses with(int more) {
        return (flags | more) == flags ? this : new Uses(symbols, flags | more);
    }

    Uses without(Collection<Symbol> bound) {
        Set<Symbol> free = new HashSet<>(symbols);
        free.removeAll(bound);
        return new Uses(free, flags);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    boolean isHost() {
        return !has(LOCAL | LOAD | FOLD);
    }
}
