/** The parts of the graph around a model: where pixels come from, and what its outputs mean. */
@NullMarked
package dev.onward.vision.graph;

import org.jspecify.annotations.NullMarked;
