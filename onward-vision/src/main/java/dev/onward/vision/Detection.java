package dev.onward.vision;

/** An object, with the name and the number of its class. */
public record Detection(String label, int index, float score, Box box) {}
