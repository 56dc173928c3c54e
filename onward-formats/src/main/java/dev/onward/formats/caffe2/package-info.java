/** Caffe2 models: a net that creates the weights, and a net that predicts. */
@NullMarked
package dev.onward.formats.caffe2;

import org.jspecify.annotations.NullMarked;
