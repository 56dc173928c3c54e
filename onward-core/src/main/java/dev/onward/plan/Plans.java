package dev.onward.plan;

import dev.onward.Method;

/** The compiled forms of a model. */
sealed interface Plans permits GraphPlans, ScriptPlans {
    /** Compiles what can be known before the first call. */
    void prepare(Method method);

    void close();
}
