/** A partial evaluator: runs what is known while a graph is built, and writes nodes for the rest. */
@NullMarked
package dev.onward.formats.torch.evaluator;

import org.jspecify.annotations.NullMarked;
