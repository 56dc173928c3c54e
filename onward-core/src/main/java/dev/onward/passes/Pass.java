package dev.onward.passes;

/** A rewrite of a stretch that keeps the values of its exports. */
@FunctionalInterface
public interface Pass {
    Stretch apply(Stretch stretch);
}
