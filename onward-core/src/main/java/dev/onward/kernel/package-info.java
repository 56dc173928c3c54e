/** Structured scalar code, which every back end executes, and its lowering from graph nodes. */
@NullMarked
package dev.onward.kernel;

import org.jspecify.annotations.NullMarked;
