package dev.onward.plan;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Plans by the structure that they were built for. A plan that is pushed out lives until its running calls end. */
final class PlanCache {
    private static final int CAPACITY = 64;

    private final Lru<Object, Plan> plans = new Lru<>(CAPACITY, Plan::release);

    /** The plan for a key, which the caller releases. Calls that find theirs do not wait for another's compiling. */
    Plan acquire(Object key, Compiler compiler, Supplier<Plan> compile) {
        Plan known = find(key);
        if (known != null) {
            return known;
        }
        synchronized (compiler) {
            Plan meanwhile = find(key);
            return meanwhile != null ? meanwhile : add(key, compile.get());
        }
    }

    private synchronized @Nullable Plan find(Object key) {
        Plan plan = plans.get(key);
        return plan == null ? null : plan.retain();
    }

    private synchronized Plan add(Object key, Plan plan) {
        return plans.put(key, plan).retain();
    }

    synchronized void clear() {
        plans.clear();
    }
}
