/** The containers of PyTorch's files: zip archives, pickles and strided tensors. Nothing in them is executed. */
@NullMarked
package dev.onward.formats.torch.archive;

import org.jspecify.annotations.NullMarked;
