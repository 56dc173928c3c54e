package dev.onward.plan;

import dev.onward.Tensor;
import dev.onward.backend.Allocations;
import dev.onward.backend.Unit;
import dev.onward.ir.Node;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/** A graph compiled into a host program. It owns its code and weights until its last holder releases it. */
final class Plan {
    /** A compiled region. Its leftovers are those of its own values that no step is the last to need. */
    record Block(List<Val> parameters, List<Step> steps, List<Val> results, List<Val> leftovers) {}

    /** A task, its number in the plan, and the values of the block that nothing reads after it. */
    record Step(Task task, int number, List<Val> dying) {}

    sealed interface Task permits Segment, Control, Deferred {}

    /** A node that the host runs, with its compiled regions. */
    record Control(Node node, List<Block> regions) implements Task {}

    /** A late node, with what has been compiled for it so far. */
    record Deferred(Node node, PlanCache plans) implements Task {}

    private final Unit unit;
    private final Allocations weights;
    private final Map<Val, Datum.Array> constants = new HashMap<>();
    private final List<PlanCache> caches = new ArrayList<>();
    private final AtomicInteger holders = new AtomicInteger(1);
    private Block main = new Block(List.of(), List.of(), List.of(), List.of());
    private int stepCount;

    Plan(Unit unit, Allocations weights) {
        this.unit = unit;
        this.weights = weights;
    }

    Unit unit() {
        return unit;
    }

    Step newStep(Task task, List<Val> dying) {
        return new Step(task, stepCount++, dying);
    }

    int stepCount() {
        return stepCount;
    }

    Block main() {
        return main;
    }

    void finish(Block block) {
        main = block;
        unit.link();
    }

    /** Puts a constant on the device while the plan is built. */
    Datum.Array upload(Val constant) {
        Datum.Array array = constants.get(constant);
        if (array == null) {
            Tensor tensor = constant.tensor();
            array = new Datum.Array(Chunk.borrowed(weights.upload(tensor.data())), tensor.type(), tensor.shape(), null);
            constants.put(constant, array);
        }
        return array;
    }

    Datum.Array constant(Val constant) {
        return Objects.requireNonNull(constants.get(constant));
    }

    PlanCache newCache() {
        caches.add(new PlanCache());
        return caches.getLast();
    }

    Plan retain() {
        holders.incrementAndGet();
        return this;
    }

    boolean isDropped() {
        return holders.get() == 0;
    }

    void release() {
        if (holders.decrementAndGet() == 0) {
            caches.forEach(PlanCache::clear);
            unit.close();
            weights.close();
        }
    }
}
