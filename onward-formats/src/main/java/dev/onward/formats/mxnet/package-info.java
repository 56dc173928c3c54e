/** MXNet models: a symbol in JSON, and its arrays in a second file. */
@NullMarked
package dev.onward.formats.mxnet;

import org.jspecify.annotations.NullMarked;
