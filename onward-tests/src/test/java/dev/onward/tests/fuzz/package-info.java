/** Feeds damaged files to every parser: for long under Jazzer, through {@code tools/fuzz}, and briefly as a test. */
@NullMarked
package dev.onward.tests.fuzz;

import org.jspecify.annotations.NullMarked;
