/** Operators, each a function from output index to value. They know neither formats nor devices. */
@NullMarked
package dev.onward.ops;

import org.jspecify.annotations.NullMarked;
