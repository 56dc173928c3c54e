/** The CPU back end. It writes JVM bytecode for generated and tuned kernels, and runs them on a pool of threads. */
@NullMarked
package dev.onward.cpu;

import org.jspecify.annotations.NullMarked;
