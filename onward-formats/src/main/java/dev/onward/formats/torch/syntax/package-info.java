/** The subset of Python that TorchScript saves. */
@NullMarked
package dev.onward.formats.torch.syntax;

import org.jspecify.annotations.NullMarked;
