/** Torch7's serialised values, and the networks of its nn, cudnn and nngraph packages. */
@NullMarked
package dev.onward.formats.torch7;

import org.jspecify.annotations.NullMarked;
