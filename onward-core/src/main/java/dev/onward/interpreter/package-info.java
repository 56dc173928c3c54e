/** The reference back end: slow, bounds-checked, and without tuned kernels. */
@NullMarked
package dev.onward.interpreter;

import org.jspecify.annotations.NullMarked;
