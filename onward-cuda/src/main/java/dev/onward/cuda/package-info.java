/** The NVIDIA back end. It needs only the driver and NVRTC. */
@NullMarked
package dev.onward.cuda;

import org.jspecify.annotations.NullMarked;
