package dev.onward.plan;

import dev.onward.Method;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The compiled forms of a model. */
sealed interface Plans permits GraphPlans, ScriptPlans {
    /** The plan for the inputs as the file declares them, which the caller releases; null if it declares too little. */
    @Nullable
    Plan acquireDeclared(Method method);

    /** Gives the inputs of these shapes, by name, a plan of their own. */
    void declare(Method method, Map<String, List<Long>> shapes);

    void close();
}
