/** Decodes image files on the host, mostly through ImageIO. Pixels are tensors [height, width, channels]. */
@NullMarked
package dev.onward.vision.decode;

import org.jspecify.annotations.NullMarked;
