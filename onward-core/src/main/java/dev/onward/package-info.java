/** The public API. Start at {@link dev.onward.Model}. */
@NullMarked
package dev.onward;

import org.jspecify.annotations.NullMarked;
