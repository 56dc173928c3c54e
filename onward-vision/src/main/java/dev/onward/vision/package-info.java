/**
 * From an image to an answer. An {@link dev.onward.vision.Image} is a decoded file or a raw frame, {@link
 * dev.onward.vision.Steps} transform it, and a {@link dev.onward.vision.Task} runs the steps, a model and the decoding
 * of its outputs as one graph.
 */
@NullMarked
package dev.onward.vision;

import org.jspecify.annotations.NullMarked;
