/** Work of the host that several threads share, outside any kernel. */
@NullMarked
package dev.onward.threads;

import org.jspecify.annotations.NullMarked;
