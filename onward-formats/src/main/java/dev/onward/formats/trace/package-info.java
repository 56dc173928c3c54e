/** Writes profiles for trace viewers. */
@NullMarked
package dev.onward.formats.trace;

import org.jspecify.annotations.NullMarked;
