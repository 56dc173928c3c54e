package dev.onward.source;

import dev.onward.Value;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Some nodes of a model, to be saved as a test case of their own.
 *
 * @param origins the nodes, as errors name them
 * @param tolerance the relative L2 error that the case allows
 * @param run runs a variant of the whole model on the inputs at hand
 */
public record Excerpt(Set<String> origins, double tolerance, Function<SourceModel, List<Value>> run) {}
