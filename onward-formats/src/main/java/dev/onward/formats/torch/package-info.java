/** Reads TorchScript and torch.export archives. Both become one syntax tree over the same operators. */
@NullMarked
package dev.onward.formats.torch;

import org.jspecify.annotations.NullMarked;
