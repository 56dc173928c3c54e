/** The {@code onward} command. */
@NullMarked
package dev.onward.cli;

import org.jspecify.annotations.NullMarked;
