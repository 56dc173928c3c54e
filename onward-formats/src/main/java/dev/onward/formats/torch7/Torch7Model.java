package dev.onward.formats.torch7;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.Port;
import dev.onward.formats.graphs.Ports;
import dev.onward.formats.graphs.Registry;
import dev.onward.formats.graphs.Walk;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Slices;
import dev.onward.source.Contents;
import dev.onward.source.SourceModel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A network as it runs after {@code evaluate()}. Tables of inputs and outputs become separate tensors. */
final class Torch7Model implements SourceModel {
    private static final Registry<Call> LAYERS = new Registry<>();

    static {
        MathLayers.register(LAYERS);
        ShapeLayers.register(LAYERS);
        WindowLayers.register(LAYERS);
    }

    private final List<Containers.LayerStep> steps;
    private final List<Port> inputs;
    private final List<String> results;

    Torch7Model(Lua.Table network, Limits limits) {
        Containers containers = new Containers(LAYERS, limits);
        Activity input = new Activity.Input("input");
        results = containers.layOut(network, input);
        steps = containers.steps();
        // Doubles were Torch's default, so such a network takes them as well as floats. An embedding takes any indices.
        boolean anyType = steps.stream()
                .map(Containers.LayerStep::layer)
                .anyMatch(layer -> layer.type().endsWith("LookupTable")
                        || (layer.get("weight") instanceof Lua.View weight && weight.type() == ElementType.FLOAT64));
        inputs = containers.names(input).stream()
                .map(name -> Ports.open(name, anyType ? null : ElementType.FLOAT32))
                .toList();
    }

    @Override
    public List<Port> inputs() {
        return inputs;
    }

    @Override
    public List<Port> outputs() {
        return IntStream.rangeClosed(1, results.size())
                .mapToObj(i -> Ports.open(results.size() == 1 ? "output" : "output_" + i, null))
                .toList();
    }

    @Override
    public void count(Contents contents) {
        for (Containers.LayerStep step : steps) {
            contents.addOperator(step.layer().type(), 1);
            for (String name : List.of("weight", "bias", "running_mean", "running_var", "running_std")) {
                if (step.layer().get(name) instanceof Lua.View view) {
                    Optional.ofNullable(view.type()).ifPresent(type -> contents.addParameters(type, view.count()));
                }
            }
        }
    }

    @Override
    public List<Val> build(GraphBuilder g, List<Val> values) {
        return new Importer().walk(g, inputs, values, steps, results);
    }

    private static final class Importer extends Walk<Containers.LayerStep> {
        Importer() {
            super(null);
        }

        @Override
        protected Importer fresh() {
            return new Importer();
        }

        @Override
        protected String describe(Containers.LayerStep step) {
            return "layer " + step.number() + " (" + step.layer() + ")";
        }

        @Override
        protected List<Val> apply(GraphBuilder g, Containers.LayerStep step, List<@Nullable Val> inputs) {
            Call call = new Call(g, inputs, step.layer());
            return List.of(step.body()
                    .apply(step.unstacks() ? new Call(g, unstacked(g, call.x()), step.layer()) : call));
        }

        private static List<@Nullable Val> unstacked(GraphBuilder g, Val x) {
            List<@Nullable Val> items = new ArrayList<>();
            LongStream.range(0, g.fixed(x.dim(0))).forEach(i -> items.add(Slices.select(g, x, 0, Dim.of(i))));
            return items;
        }
    }
}
