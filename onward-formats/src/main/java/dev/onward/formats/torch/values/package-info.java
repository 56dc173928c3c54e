/** What a script's variables hold while a graph is built from it, and the record of their changes. */
@NullMarked
package dev.onward.formats.torch.values;

import org.jspecify.annotations.NullMarked;
