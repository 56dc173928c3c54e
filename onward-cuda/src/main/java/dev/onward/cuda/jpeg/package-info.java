/** JPEG decoding on the GPU, through NVIDIA's nvJPEG where that is installed. */
@NullMarked
package dev.onward.cuda.jpeg;

import org.jspecify.annotations.NullMarked;
