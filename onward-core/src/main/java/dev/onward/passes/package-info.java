/** Rewrites of a run of compute nodes that keep its results and lower its cost. */
@NullMarked
package dev.onward.passes;

import org.jspecify.annotations.NullMarked;
