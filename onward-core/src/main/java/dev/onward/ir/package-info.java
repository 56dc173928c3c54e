/** The graph: sizes, scalar expressions, values, nodes and the builder that operators write to. */
@NullMarked
package dev.onward.ir;

import org.jspecify.annotations.NullMarked;
