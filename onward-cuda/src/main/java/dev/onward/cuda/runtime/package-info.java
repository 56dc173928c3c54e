/** Device memory, streams, launches and their replay as CUDA graphs. */
@NullMarked
package dev.onward.cuda.runtime;

import org.jspecify.annotations.NullMarked;
