/** Reads ONNX files and writes their graphs in terms of {@code dev.onward.ops}. Only the dialect lives here. */
@NullMarked
package dev.onward.formats.onnx;

import org.jspecify.annotations.NullMarked;
