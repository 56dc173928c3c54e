/** Tuned convolutions and matrix products: a portable template, and one for Hopper. */
@NullMarked
package dev.onward.cuda.matrix;

import org.jspecify.annotations.NullMarked;
