/** Transformers that score the rows of a Spark DataFrame: {@link TensorScorer} and {@link ImageScorer}. */
@NullMarked
package dev.onward.spark;

import org.jspecify.annotations.NullMarked;
