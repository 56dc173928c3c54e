package dev.onward.vision;

/** An object or, from a semantic model, all the pixels of one class. Those have the score 1 and the box around them. */
public record Segment(Detection detection, Mask mask) {}
