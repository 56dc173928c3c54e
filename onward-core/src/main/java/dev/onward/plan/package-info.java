/** Turns a graph into a host program of launches, and runs that on any back end. */
@NullMarked
package dev.onward.plan;

import org.jspecify.annotations.NullMarked;
