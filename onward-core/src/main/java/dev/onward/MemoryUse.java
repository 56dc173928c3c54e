package dev.onward;

import dev.onward.backend.Memory;

/**
 * The bytes that a model or a device holds for weights, working memory and device tensors.
 *
 * @param peak the most that has been in use at once
 * @param limit the most that may be
 */
public record MemoryUse(long used, long peak, long limit) {
    static MemoryUse of(Memory memory) {
        return new MemoryUse(memory.used(), memory.peak(), memory.limit());
    }
}
