/** Compiles kernel sources in parallel, caches the binaries on disk and loads them. */
@NullMarked
package dev.onward.cuda.compile;

import org.jspecify.annotations.NullMarked;
