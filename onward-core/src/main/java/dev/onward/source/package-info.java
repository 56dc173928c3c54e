/** What a model format implements to be loaded. */
@NullMarked
package dev.onward.source;

import org.jspecify.annotations.NullMarked;
