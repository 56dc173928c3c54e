package dev.onward.plan;

import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Val;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;

/** Compiles the tuned kernel of one node, or of several that are joined. */
final class TunedSteps {
    private TunedSteps() {}

    /** The step of a group, given a way to get a value in the layout that a kernel demands. */
    static Segment.Step of(
            Grouping.Group group, Stretch stretch, Placement placement, BiFunction<Val, Layout, View> inLayout) {
        List<Claim.Site> sites = new ArrayList<>();
        List<View> read = new ArrayList<>();
        List<View> written = new ArrayList<>();
        Set<Val> internal = new HashSet<>();
        for (Node node : group.nodes()) {
            List<Layout> demands = placement.demandsOf(node);
            List<View> inputs = new ArrayList<>();
            for (Val input : node.inputs()) {
                boolean isInternal = internal.contains(input);
                inputs.add(isInternal ? placement.view(input) : inLayout.apply(input, demands.get(inputs.size())));
                if (!isInternal) {
                    read.add(inputs.getLast());
                }
            }
            sites.add(site(node, inputs, placement));
            internal.add(node.output());
            node.outputs().stream()
                    .filter(output -> Grouping.isNeededOutside(stretch, group.nodes(), output))
                    .forEach(output -> written.add(placement.view(output)));
        }
        Node first = group.nodes().getFirst();
        Claim claim = Objects.requireNonNull(placement.claim(first));
        Joint joint = group.joint();
        return new Segment.Step(
                joint == null ? claim.compile(sites.getFirst()) : joint.compile(sites),
                group.nodes().getLast().output().count(),
                Indices.join(read, written),
                first.origin(),
                claim.overwritesOthers() ? overwrites(sites, read, written) : Map.of());
    }

    private static Claim.Site site(Node node, List<View> views, Placement placement) {
        Pointwise epilogue = ((Op.Fused) node.op()).epilogue();
        int operands = Objects.requireNonNull(placement.claim(node)).inputs().size();
        return new Claim.Site(
                List.copyOf(views.subList(0, operands)),
                placement.view(node.output()),
                ScalarFunction.of(epilogue.parameters(), epilogue.result()),
                List.copyOf(views.subList(operands, operands + epilogue.others().size())),
                epilogue.perChannel().stream()
                        .map(vector -> vector.tensor().toFloatArray())
                        .toList(),
                epilogue.rowSums() == null ? null : views.getLast(),
                node.outputs().size() > 1 ? placement.view(node.outputs().getLast()) : null);
    }

    /** An output may lie on a tensor of its epilogue that has the same layout, and that is read in no other way. */
    private static Map<Buffer, Buffer> overwrites(List<Claim.Site> sites, List<View> read, List<View> written) {
        for (Claim.Site site : sites) {
            View output = site.output();
            for (View other : site.others()) {
                if (other.strides().equals(output.strides())
                        && other.offset().equals(output.offset())
                        && other.buffer().count().equals(output.buffer().count())
                        && uses(read, other) == 1
                        && uses(written, output) == 1) {
                    return Map.of(output.buffer(), other.buffer());
                }
            }
        }
        return Map.of();
    }

    private static long uses(List<View> views, View view) {
        return views.stream().filter(any -> any.buffer().equals(view.buffer())).count();
    }
}
