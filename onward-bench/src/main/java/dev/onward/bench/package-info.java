/** JMH benchmarks of models so small that the cost of a call outweighs their arithmetic. */
@NullMarked
package dev.onward.bench;

import org.jspecify.annotations.NullMarked;
