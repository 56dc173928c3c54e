package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The right operand or the bias of a product: packed once if it is a constant, and otherwise in each call. */
interface Weights {
    Panels bind(Binding binding);

    /** Where the matrices lie in a tensor, and the columns of a panel if they are constant. */
    record Arrangement(Panels.Unpacked panels, int items, Depth depth, int columns, int panel) {}

    /** The operands that a claim reads at run time, with any strides. */
    static List<Claim.Input> inputs(Claim.Input first, Val right, @Nullable Val bias) {
        List<Claim.Input> inputs = new ArrayList<>(List.of(first));
        if (!right.isConstant()) {
            inputs.add(new Claim.Input(right, false));
        }
        if (bias != null && !bias.isConstant()) {
            inputs.add(new Claim.Input(bias, false));
        }
        return inputs;
    }

    /** The right operand of a claim that has those {@link #inputs}. */
    static Weights right(Toolbox tools, Claim.Site site, Val right, Function<Strided, Arrangement> arrange) {
        return of(tools, right, () -> site.inputs().get(1), arrange);
    }

    /** The bias of such a claim, in equal parts for some groups. */
    static Weights bias(Toolbox tools, Claim.Site site, @Nullable Val bias, int groups) {
        if (bias == null) {
            Panels zeros = Panels.Unpacked.bias(tools, null, 0);
            return _ -> zeros;
        }
        return of(tools, bias, site.inputs()::getLast, tensor -> {
            int columns = tensor.size(0) / groups;
            return new Arrangement(
                    Panels.Unpacked.bias(tools, tensor, columns), groups, Depth.of(1), columns, tools.target.lanes());
        });
    }

    private static Weights of(Toolbox tools, Val value, Supplier<View> place, Function<Strided, Arrangement> arrange) {
        if (!value.isConstant()) {
            View view = place.get();
            return binding -> arrange.apply(Strided.of(view, binding)).panels;
        }
        Panels packed = Strided.borrow(value, arrange.andThen(found -> Panels.Packed.of(tools, found)));
        return _ -> packed;
    }
}
