/** What a device implements to run plans. */
@NullMarked
package dev.onward.backend;

import org.jspecify.annotations.NullMarked;
