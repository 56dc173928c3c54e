/** Downloads models from the Hugging Face hub. */
@NullMarked
package dev.onward.formats.hub;

import org.jspecify.annotations.NullMarked;
