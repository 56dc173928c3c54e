package dev.onward.vision.graph;

import dev.onward.ir.Dim;

/** How the image that a model sees lies on the original. */
public record Geometry(Dim width, Dim height, Placing columns, Placing rows) {}
