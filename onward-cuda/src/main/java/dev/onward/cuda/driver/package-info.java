/** Bindings to the CUDA driver and NVRTC. Every return code is checked here. */
@NullMarked
package dev.onward.cuda.driver;

import org.jspecify.annotations.NullMarked;
