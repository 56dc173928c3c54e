/** PyTorch's operators: their arguments, defaults and type promotion. The maths is in the ops package. */
@NullMarked
package dev.onward.formats.torch.aten;

import org.jspecify.annotations.NullMarked;
