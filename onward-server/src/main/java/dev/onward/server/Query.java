package dev.onward.server;

import dev.onward.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An inference request.
 *
 * @param outputs none stands for all
 * @param binary whether outputs that do not say otherwise are wanted as binary data
 */
record Query(
        @Nullable String id,
        Map<String, Tensor> inputs,
        List<Wanted> outputs,
        boolean binary,
        @Nullable Duration timeout) {
    /** An output, or with {@code classes} above 0 that many of its largest elements. */
    record Wanted(String name, @Nullable Boolean binary, long classes) {}
}
