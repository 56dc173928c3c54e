package dev.onward.formats.torch7;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.graphs.Operation;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Operands;
import dev.onward.ops.Reshapes;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A layer with its inputs. Its fields are the attributes, and count axes and positions from 1. */
final class Call extends Operation {
    private final Lua.Table layer;

    Call(GraphBuilder g, List<@Nullable Val> inputs, Lua.Table layer) {
        super(g, inputs);
        this.layer = layer;
    }

    Lua.Table layer() {
        return layer;
    }

    @Override
    public boolean has(String name) {
        return layer.get(name) instanceof Lua.View view ? view.type() != null : layer.get(name) != null;
    }

    @Override
    protected double[] numbers(String name) {
        Object value = layer.get(name);
        return switch (value) {
            case Double number -> new double[] {number};
            case Boolean flag -> new double[] {flag ? 1 : 0};
            case Tensor storage -> storage.toDoubleArray();
            case Lua.View view -> view.dense().toDoubleArray();
            case Lua.Table table
            when table.items().stream().allMatch(Double.class::isInstance) ->
                table.items().stream().mapToDouble(Double.class::cast).toArray();
            case null, default -> throw unexpected(name, "numbers", String.valueOf(value));
        };
    }

    @Override
    protected String string(String name) {
        return String.valueOf(layer.get(name));
    }

    Tensor tensor(String name) {
        if (layer.get(name) instanceof Lua.View view && view.type() != null) {
            return view.dense();
        }
        throw unexpected(name, "a tensor with elements", Objects.toString(layer.get(name), "nil"));
    }

    /** A parameter in the type of the input. */
    Val weight(String name) {
        if (!x().element().isFloat()) {
            throw new OnwardException("expected floats, but found " + x());
        }
        return g().constant(tensor(name).convert(x().element()));
    }

    @Nullable
    Val bias() {
        return has("bias") ? weight("bias") : null;
    }

    /** The axis that a field names. It skips a batch axis if the input has more axes than a second field says. */
    int dimension(String name, String unbatched) {
        int number = integer(name, 1);
        boolean batched = has(unbatched) && x().rank() > integer(unbatched);
        return x().axis(number < 0 ? number : number - (batched ? 0 : 1));
    }

    /** Applies a layer for [N, C, spatial...] to an input whose batch axis is optional. */
    Val batched(int spatialRank, UnaryOperator<Val> function) {
        if (x().rank() == spatialRank + 1) {
            return Reshapes.squeeze(g(), function.apply(Reshapes.unsqueeze(g(), x(), List.of(0))), List.of(0));
        }
        Operands.requireRank("an input", x(), spatialRank + 2);
        return function.apply(x());
    }

    /** As {@link #batched}, for layers that take vectors or images. */
    Val batched(UnaryOperator<Val> function) {
        return batched(x().rank() < 3 ? 0 : 2, function);
    }
}
