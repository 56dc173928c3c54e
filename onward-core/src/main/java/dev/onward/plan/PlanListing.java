package dev.onward.plan;

import dev.onward.PlanStep;
import dev.onward.ir.Node;
import java.util.ArrayList;
import java.util.List;

/** The steps of a plan in order, without running it. Each region is listed once, between two steps of the host. */
final class PlanListing {
    private final List<PlanStep> steps = new ArrayList<>();

    private PlanListing() {}

    static List<PlanStep> of(Plan plan) {
        PlanListing listing = new PlanListing();
        listing.add(plan.main());
        return List.copyOf(listing.steps);
    }

    private void add(Plan.Block block) {
        for (Plan.Step step : block.steps()) {
            switch (step.task()) {
                case Segment segment -> steps.addAll(Provenance.describe(segment, size -> size));
                case Plan.Control control -> add(control);
                case Plan.Deferred deferred -> mark(deferred.node(), "The rest is compiled when it is reached");
            }
        }
    }

    private void add(Plan.Control control) {
        PlanStep start = Provenance.describe(control.node());
        steps.add(start);
        for (int i = 0; i < control.regions().size(); i++) {
            add(control.regions().get(i));
            mark(control.node(), i + 1 < control.regions().size() ? "Else" : "End of " + start.work());
        }
    }

    private void mark(Node node, String work) {
        steps.add(new PlanStep(PlanStep.Kind.HOST, node.origin(), work));
    }
}
