package dev.onward.vision;

/** A class, by its name and its number, and its probability. */
public record Classification(String label, int index, float score) {}
