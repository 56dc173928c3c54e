package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.kernel.View;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A depthwise convolution or a max pool in one launch with the convolution before it, the pointwise one after it, or
 * both. What passes between them stays in the cache, as {@link Bands} arranges. The results are those of separate launches.
 */
final class Chain implements Launcher {
    /** The place that a claim can take. */
    enum Link {
        NONE,
        /** A direct convolution of an image, without groups. */
        CONVOLUTION,
        /** Such a convolution in which each pixel reads itself. */
        POINTWISE,
        STENCIL
    }

    private final Toolbox tools;
    private final List<Claim.Site> sites;
    private final @Nullable ConvLauncher before;
    private final StencilLauncher stencil;
    private final @Nullable ConvLauncher after;
    private final List<MicroKernel> kernels = new ArrayList<>();
    private final List<View> stored = new ArrayList<>();

    private Chain(Toolbox tools, List<Joint.Member> members, List<Claim.Site> sites) {
        this.tools = tools;
        this.sites = sites;
        List<Launcher> launchers = IntStream.range(0, sites.size())
                .mapToObj(i -> members.get(i).claim().compile(sites.get(i)))
                .toList();
        before = launchers.getFirst() instanceof ConvLauncher first ? first : null;
        stencil = (StencilLauncher) launchers.get(before == null ? 0 : 1);
        after = launchers.getLast() instanceof ConvLauncher last ? last : null;
        kernels.addAll(before == null ? List.of() : before.kernels);
        kernels.addAll(stencil.kernels);
        kernels.addAll(after == null ? List.of() : after.kernels);
        stored.addAll(
                List.of(sites.getFirst().inputs().getFirst(), sites.getLast().output()));
        sites.forEach(site -> stored.addAll(site.others()));
    }

    /** The offer for some claims, if they make a chain. */
    static @Nullable Joint of(List<Joint.Member> members, Supplier<Toolbox> tools) {
        List<Link> links = members.stream()
                .map(member -> ((CpuClaim) member.claim()).link())
                .toList();
        int middle = links.getFirst() == Link.CONVOLUTION || links.getFirst() == Link.POINTWISE ? 1 : 0;
        List<Link> rest = links.subList(middle, links.size());
        if (!(rest.equals(List.of(Link.STENCIL)) || rest.equals(List.of(Link.STENCIL, Link.POINTWISE)))) {
            return null;
        }
        for (int i = 1; i < members.size(); i++) {
            Joint.Member source = members.get(i - 1);
            if (source.stored()
                    || !members.get(i).claim().inputs().getFirst().tensor().equals(source.output())
                    || members.stream()
                            .anyMatch(member -> member.epilogue().others().contains(source.output()))) {
                return null;
            }
        }
        return sites -> new Chain(tools.get(), members, sites);
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        View source = sites.getFirst().inputs().getFirst();
        Strided input = Strided.of(source, binding);
        View middle = sites.get(before == null ? 0 : 1).output();
        Product.Operands last = null;
        if (after != null) {
            last = after.operands(
                    binding,
                    Strided.nowhere(middle, binding, stencil.epilogue.pitch(binding)),
                    after.epilogue.bind(binding));
        }
        Bands.Source first = before == null
                ? null
                : new Bands.Source(before, input, sites.getFirst().output(), binding);
        double work = stencil.work(binding)
                + (first == null ? 0 : first.product(first.pitch()).shape().multiplications())
                + (last == null ? 0 : last.shape().multiplications());
        Job job = tools.job(stream, binding, stored, kernels, work);
        return Bands.schedule(tools, job, binding, first, input, stencil, last);
    }
}
