package dev.onward.formats.torch.values;

/** The contents of a slot that holds no value. */
public enum Special {
    /** A variable that is not in scope. */
    UNSET,
    /** What one arm of a branch yields where only the other's value can be used. */
    UNINITIALISED,
    /** A storage that may or may not have been written through another tensor. */
    STALE
}
