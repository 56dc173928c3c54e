/**
 * Decodes WebP (RFC 9649) to exactly the pixels that libwebp gives. ImageIO's plug-in for it is not used: it leaves out
 * part of the loop filter, and gets some alpha planes wrong.
 */
@NullMarked
package dev.onward.vision.decode.webp;

import org.jspecify.annotations.NullMarked;
