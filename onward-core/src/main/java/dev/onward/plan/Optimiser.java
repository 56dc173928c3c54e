package dev.onward.plan;

import dev.onward.backend.Claim;
import dev.onward.backend.Unit;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Val;
import dev.onward.kernel.ScalarFunction;
import dev.onward.passes.ConcatNesting;
import dev.onward.passes.EpilogueFusion;
import dev.onward.passes.MapFusion;
import dev.onward.passes.NormFolding;
import dev.onward.passes.Pass;
import dev.onward.passes.PointwiseHoisting;
import dev.onward.passes.RowPruning;
import dev.onward.passes.ScaleFolding;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Runs the passes over one stretch, and in their midst offers its patterns to the back end. */
final class Optimiser {
    /** Beyond this, one kernel for a whole concatenation would branch too deep and take too many arguments. */
    private static final int MOST_PARTS_IN_A_KERNEL = 8;

    private final Compiler compiler;
    private final Unit unit;
    private final IdentityHashMap<Pattern, Claim> claims = new IdentityHashMap<>();

    Optimiser(Compiler compiler, Unit unit) {
        this.compiler = compiler;
        this.unit = unit;
    }

    Claim claimOf(Pattern pattern) {
        return Objects.requireNonNull(claims.get(pattern));
    }

    Stretch optimise(Stretch stretch) {
        List<Pass> passes = new ArrayList<>();
        if (compiler.passes) {
            passes.addAll(
                    List.of(new ScaleFolding(), new PointwiseHoisting(), new ScaleFolding(), new ConcatNesting()));
            passes.addAll(compiler.backend.passes());
            passes.add(new RowPruning());
        }
        passes.add(this::claim);
        if (compiler.passes) {
            passes.addAll(List.of(
                    new EpilogueFusion(this::accepts),
                    new NormFolding(
                            pattern -> claimOf(pattern).sumsRows(),
                            (pattern, output) ->
                                    claims.put(pattern, Objects.requireNonNull(unit.claim(pattern, output)))),
                    new MapFusion()));
        }
        Stretch result = stretch;
        for (Pass pass : passes) {
            result = pass.apply(result).verify();
        }
        return result;
    }

    private boolean accepts(Pattern pattern, Pointwise epilogue) {
        Claim claim = claimOf(pattern);
        return epilogue.isIdentity()
                || ((epilogue.others().isEmpty() || claim.readsOthers())
                        && claim.accepts(ScalarFunction.of(epilogue.parameters(), epilogue.result())));
    }

    private Stretch claim(Stretch stretch) {
        unit.survey(stretch.nodes());
        List<Node> nodes = new ArrayList<>();
        Set<Val> fromKernels = new HashSet<>();
        for (Node node : stretch.nodes()) {
            Pattern pattern = node.op() instanceof Op.Map map ? map.pattern() : null;
            List<Val> inputs = null;
            if (pattern instanceof Pattern.Concat(List<Val> parts, var _)) {
                // A tuned kernel can write its part in place, but cannot be inlined into a kernel for the whole.
                boolean inPlace = parts.stream().anyMatch(fromKernels::contains);
                inputs = inPlace || parts.size() > MOST_PARTS_IN_A_KERNEL ? parts : null;
            } else if (pattern != null) {
                Claim claim = unit.claim(pattern, node.output());
                if (claim != null) {
                    claims.put(pattern, claim);
                    inputs = claim.inputs().stream().map(Claim.Input::tensor).toList();
                }
            }
            if (pattern != null && inputs != null) {
                nodes.add(new Node(new Op.Fused(pattern, Pointwise.identity()), inputs, node.outputs(), node.origin()));
                fromKernels.add(node.output());
            } else {
                nodes.add(node);
                if (node.inputs().stream()
                        .anyMatch(v -> fromKernels.contains(v)
                                && v.type().equals(node.output().type()))) {
                    fromKernels.add(node.output());
                }
            }
        }
        return stretch.with(nodes);
    }
}
