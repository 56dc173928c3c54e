/** What the importers of graphs share: the walk over named values, operator tables, attributes and errors. */
@NullMarked
package dev.onward.formats.graphs;

import org.jspecify.annotations.NullMarked;
