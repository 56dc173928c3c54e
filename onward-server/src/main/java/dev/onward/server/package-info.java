/** Serves models over HTTP by the KServe v2 protocol. It is what {@code onward serve} runs. */
@NullMarked
package dev.onward.server;

import org.jspecify.annotations.NullMarked;
