package dev.onward.plan;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;

/** A pool's chunks of one size. The oldest free one is lent first, at a cost that does not grow with their number. */
final class Shelf {
    private final List<Chunk> chunks = new ArrayList<>();
    private final BitSet free = new BitSet();
    /** No chunk before this is free. */
    private int lowest;

    boolean isEmpty() {
        return chunks.isEmpty();
    }

    boolean hasFree() {
        return !free.isEmpty();
    }

    /** Adds a chunk that is in use. */
    void add(Chunk chunk) {
        chunk.place = chunks.size();
        chunks.add(chunk);
    }

    Chunk take() {
        lowest = free.nextSetBit(lowest);
        free.clear(lowest);
        return chunks.get(lowest);
    }

    void giveBack(Chunk chunk) {
        free.set(chunk.place);
        lowest = Math.min(lowest, chunk.place);
    }

    /** Takes out the free chunks that are not wanted. */
    List<Chunk> remove(Predicate<Chunk> unwanted) {
        List<Chunk> removed =
                free.stream().mapToObj(chunks::get).filter(unwanted).toList();
        if (!removed.isEmpty()) {
            List<Chunk> before = List.copyOf(chunks);
            BitSet wasFree = (BitSet) free.clone();
            chunks.clear();
            free.clear();
            for (Chunk chunk : before) {
                if (!wasFree.get(chunk.place)) {
                    add(chunk);
                } else if (!unwanted.test(chunk)) {
                    add(chunk);
                    giveBack(chunk);
                }
            }
        }
        return removed;
    }
}
