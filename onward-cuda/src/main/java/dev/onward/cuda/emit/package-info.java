/** Writes kernels as CUDA C. Only numbers and fixed text go into a source, never a name from a model. */
@NullMarked
package dev.onward.cuda.emit;

import org.jspecify.annotations.NullMarked;
