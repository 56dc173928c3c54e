package dev.onward.ir;

import java.util.Collection;
import java.util.HashSet;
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
