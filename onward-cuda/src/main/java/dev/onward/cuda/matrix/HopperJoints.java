package dev.onward.cuda.matrix;

import dev.onward.backend.Joint;
import dev.onward.backend.Joint.Member;
import dev.onward.ir.Prim;
import dev.onward.ir.Val;
import dev.onward.kernel.Operand;
import dev.onward.kernel.ScalarFunction;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides which convolutions the Hopper template runs together. */
final class HopperJoints {
    private static final int WIDEST_TILE = 256;
    private static final int MOST_NEXT_WEIGHTS = 32 << 10;

    private HopperJoints() {}

    static @Nullable Joint of(List<Member> members) {
        if (!members.stream()
                .allMatch(member -> member.claim() instanceof HopperClaim claim
                        && claim.product().isConvolution()
                        && claim.layer().groups() == 1
                        && claim.format() == claim(members.getFirst()).format())) {
            return null;
        }
        Member shortcut = isShortcut(members.get(0), members.get(1)) ? members.getFirst() : null;
        List<Member> rest = members.subList(shortcut == null ? 0 : 1, members.size());
        HopperGroup<Member> group = new HopperGroup<>(
                shortcut,
                readersOf(rest, claim(rest.getFirst()).product().left()),
                readersOf(rest, rest.getFirst().output()));
        if (group.parts().size() != rest.size()
                || (group.main().size() > 1 && !areAlike(group.main()))
                || (!group.next().isEmpty() && !suitsNext(group))) {
            return null;
        }
        List<Boolean> stored = group.parts().stream().map(Member::stored).toList();
        return sites -> new HopperLauncher(
                group.map(HopperJoints::claim), group.map(member -> sites.get(members.indexOf(member))), stored);
    }

    private static HopperClaim claim(Member member) {
        return (HopperClaim) member.claim();
    }

    private static List<Member> readersOf(List<Member> members, Val input) {
        return members.stream()
                .filter(member -> claim(member).product().left().equals(input))
                .toList();
    }

    private static ScalarFunction function(Member member) {
        return ScalarFunction.of(
                member.epilogue().parameters(), member.epilogue().result());
    }

    /** The first member must go nowhere but into a sum with the second's product, before that is used otherwise. */
    private static boolean isShortcut(Member first, Member second) {
        ScalarFunction epilogue = function(second);
        if (first.stored()
                || !first.epilogue().isIdentity()
                || !claim(first).layer().isUnpaddedPoint()
                || !claim(second).layer().plain()
                || !second.epilogue().others().equals(List.of(first.output()))
                || claim(second).product().left().equals(first.output())) {
            return false;
        }
        List<? extends Operand> terms = epilogue.parameters().subList(0, 2);
        return epilogue.body().stream()
                .allMatch(step -> Collections.disjoint(step.operands(), terms)
                        || (step.prim() == Prim.ADD && step.operands().containsAll(terms)));
    }

    /** Whether convolutions differ in nothing but their weights. */
    private static boolean areAlike(List<Member> members) {
        Member first = members.getFirst();
        return members.stream()
                .allMatch(member -> member.epilogue().parameters().size() == 1
                        && function(member).equals(function(first))
                        && claim(member)
                                .product()
                                .window()
                                .equals(claim(first).product().window()));
    }

    /** A tile must hold all the columns, which pays only where there are rows enough to fill the GPU regardless. */
    private static boolean suitsNext(HopperGroup<Member> group) {
        HopperClaim first = claim(group.first());
        HopperWork work = HopperWork.of(
                group.map(HopperJoints::claim),
                group.first().epilogue().others().size(),
                group.first().epilogue().perChannel().size(),
                0,
                false);
        int multiprocessors = first.products().chip().multiprocessors();
        return first.format().isNarrow()
                && areAlike(group.next())
                && claim(group.next().getFirst()).layer().plain()
                && first.product().columns() % 32 == 0
                && work.nextColumns() % 32 == 0
                && work.nextColumns() <= work.nextDepth()
                && work.layer().columns() <= WIDEST_TILE
                && work.nextDepth() * work.nextColumns() <= MOST_NEXT_WEIGHTS
                && 3 * work.layer().rows(false) >= 2L * 64 * multiprocessors
                && !new HopperTiling(work, first.products().chip()).choices().isEmpty();
    }
}
