package dev.onward.formats.torch7;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.formats.graphs.Step;
import dev.onward.ir.Limit;
import dev.onward.ir.Val;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Shapes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Lays a tree of containers out as a list of steps over named tensors. */
final class Containers {
    private static final Pattern PACKAGE = Pattern.compile("^(nn|cudnn)\\.");
    private static final Pattern TAKES_TABLE = Pattern.compile("C\\w+Table|JoinTable|MM");
    private static final int MOST_INPUTS = 4096;

    /**
     * A layer, or the joining or cutting that a container does.
     *
     * @param unstacks whether its inputs are the slices of the one tensor that it names
     */
    record LayerStep(
            int number,
            Lua.Table layer,
            Function<Call, Val> body,
            List<String> inputs,
            boolean unstacks,
            List<String> outputs)
            implements Step {}

    private final Registry<Call> layers;
    private final List<LayerStep> steps = new ArrayList<>();
    private final Set<String> unsupported = new HashSet<>();
    private final Limits limits;
    private int depth;
    private int visited;

    Containers(Registry<Call> layers, Limits limits) {
        this.limits = limits;
        this.layers = layers;
    }

    List<LayerStep> steps() {
        return steps;
    }

    /** Adds the steps of a whole network, and returns the names of its outputs. */
    List<String> layOut(Lua.Table network, Activity input) {
        try {
            return names(forward(network, input));
        } finally {
            // What an unknown layer yields is a guess, so it also explains any failure after it.
            Registry.refuse("layers (a custom Lua class keeps its behaviour outside the file)", unsupported);
        }
    }

    private static String kind(Lua.Table layer) {
        return PACKAGE.matcher(layer.type()).replaceFirst("");
    }

    private Activity forward(Lua.Table layer, Activity x) {
        Limit.NESTING.require(limits, ++depth, "the network");
        Limit.NODES.require(limits, ++visited, "the network");
        Activity result = switch (kind(layer)) {
            case "Sequential", "SpatialLPPooling" -> {
                Activity current = x;
                for (Lua.Table child : layer.tables("modules")) {
                    current = forward(child, current);
                }
                yield current;
            }
            case "DataParallelTable", "DataParallel", "Inception", "Decorator", "DontCast" ->
                forward(firstChild(layer), x);
            case "Identity", "TotalVariation" -> x;
            case "ConcatTable" -> branches(layer, _ -> x);
            case "ParallelTable" -> branches(layer, i -> item(layer, x, i));
            case "MapTable" ->
                new Activity.Items(items(layer, x).stream()
                        .map(item -> forward(firstChild(layer), item))
                        .toList());
            case "Concat" -> add(layer, ShapeLayers::join, branches(layer, _ -> x));
            case "DepthConcat" -> add(layer, ShapeLayers::joinCentred, branches(layer, _ -> x));
            case "Parallel" ->
                add(
                        layer,
                        n -> Shapes.concat(n.g(), n.inputs(), n.dimension("outputDimension", "")),
                        branches(
                                layer,
                                i -> add(layer, n -> ShapeLayers.select(n, n.dimension("inputDimension", ""), i), x)));
            case "SplitTable" ->
                new Activity.Stacked(add(
                                layer,
                                n -> Rearrangements.moveAxis(n.g(), n.x(), n.dimension("dimension", "nInputDims"), 0),
                                x)
                        .name());
            case "SelectTable" -> item(layer, x, position(layer, "index"));
            case "NarrowTable" ->
                new Activity.Items(IntStream.rangeClosed(0, position(layer, "length"))
                        .mapToObj(i -> item(layer, x, position(layer, "offset") + i))
                        .toList());
            case "FlattenTable" -> new Activity.Items(leaves(layer, x));
            case "gModule" -> graph(layer, x);
            default -> leaf(layer, x);
        };
        depth--;
        return result;
    }

    private static Lua.Table firstChild(Lua.Table layer) {
        return layer.get("module") instanceof Lua.Table child
                ? child
                : layer.tables("modules").stream()
                        .findFirst()
                        .orElseThrow(
                                () -> new OnwardException("expected a layer inside " + layer + ", but found none"));
    }

    /** A position that counts from 1 as one that counts from 0. A negative one counts from the end. */
    private static int position(Lua.Table layer, String field) {
        if (layer.get(field) instanceof Double number && number != 0 && Math.abs(number) <= MOST_INPUTS) {
            return number.intValue() - (number > 0 ? 1 : 0);
        }
        throw new OnwardException("expected a position up to " + MOST_INPUTS + " as '" + field + "' of " + layer
                + ", but found " + layer.get(field));
    }

    private Activity branches(Lua.Table layer, IntFunction<Activity> input) {
        List<Activity> results = new ArrayList<>();
        layer.tables("modules").forEach(child -> results.add(forward(child, input.apply(results.size()))));
        return new Activity.Items(results);
    }

    private Activity item(Lua.Table layer, Activity table, int position) {
        if (table instanceof Activity.Input input && position >= 0) {
            return input.part(position);
        }
        if (table instanceof Activity.Stacked stacked) {
            return add(layer, n -> ShapeLayers.select(n, 0, position), new Activity.Named(stacked.name()));
        }
        List<? extends Activity> items = items(layer, table);
        if (position >= items.size() || position < -items.size()) {
            throw new OnwardException(layer + ": expected a longer table than one of " + items.size());
        }
        return items.get(Math.floorMod(position, items.size()));
    }

    private static List<? extends Activity> items(Lua.Table layer, Activity table) {
        return switch (table) {
            case Activity.Items known -> known.items();
            case Activity.Input input when !input.parts().isEmpty() -> input.parts();
            default ->
                throw new OnwardException(layer + ": expected a table whose length the network shows, but found none");
        };
    }

    private List<Activity> leaves(Lua.Table layer, Activity table) {
        if (table instanceof Activity.Stacked) {
            throw new OnwardException(layer + ": the table of an nn.SplitTable is not supported here");
        }
        return leaves(table);
    }

    private List<Activity> leaves(Activity table) {
        return names(table).stream().<Activity>map(Activity.Named::new).toList();
    }

    /** The tensors, depth first. Tables may share parts, so that a few layers make a huge one: each part counts. */
    List<String> names(Activity table) {
        List<String> names = new ArrayList<>();
        Deque<Activity> open = new ArrayDeque<>(List.of(table));
        while (!open.isEmpty()) {
            Activity next = open.pop();
            List<? extends Activity> parts = switch (next) {
                case Activity.Items(var items) -> items;
                case Activity.Input(var _, var known) when !known.isEmpty() -> known;
                case Activity.Leaf leaf -> {
                    names.add(leaf.name());
                    yield List.of();
                }
            };
            visited += parts.size();
            Limit.NODES.require(limits, visited, "the network");
            parts.reversed().forEach(open::push);
        }
        return names;
    }

    private Activity leaf(Lua.Table layer, Activity x) {
        String kind = kind(layer);
        if (!layers.has(kind) || kind.equals(layer.type())) {
            unsupported.add(layer.toString());
            if (layer.get("modules") instanceof Lua.Table) {
                branches(layer, _ -> x);
            }
            return x;
        }
        boolean takesTable = TAKES_TABLE.matcher(kind).matches();
        if (takesTable && x instanceof Activity.Input input && input.parts().isEmpty()) {
            // Only a gradient that was left in the layer shows how many tensors it joins.
            int seen = layer.get("gradInput") instanceof Lua.Table gradients
                    ? gradients.items().size()
                    : 0;
            input.part(Math.max(seen, 2) - 1);
        }
        boolean isTable = x instanceof Activity.Input input ? !input.parts().isEmpty() : !(x instanceof Activity.Named);
        if (isTable != takesTable) {
            throw new OnwardException(layer + ": expected "
                    + (takesTable ? "a table, but found a tensor" : "a tensor, but found a table"));
        }
        return add(layer, n -> layers.apply(kind, n).getFirst(), x);
    }

    /** A layer that works in place changes its input for the branches that read it later, as it does in Torch. */
    private Activity.Named add(Lua.Table layer, Function<Call, Val> body, Activity x) {
        List<String> inputs = names(x);
        boolean unstacks = x instanceof Activity.Stacked;
        if (x instanceof Activity.Items table
                && table.items().stream()
                        .anyMatch(item -> item instanceof Activity.Items || item instanceof Activity.Stacked)) {
            throw new OnwardException(layer + ": expected a table of tensors, but found one of tables");
        }
        boolean inPlace = Boolean.TRUE.equals(layer.get("inplace")) && !unstacks && !inputs.isEmpty();
        String output = inPlace ? inputs.getFirst() : "#" + steps.size();
        steps.add(new LayerStep(steps.size() + 1, layer, body, inputs, unstacks, List.of(output)));
        return new Activity.Named(output);
    }

    /** Each node of an nngraph lists the data of the nodes that it reads under {@code mapindex}. */
    private Activity graph(Lua.Table module, Activity x) {
        Lua.Table start = module.table("innode").table("data");
        // In the oldest graphs the first node lists its readers instead, and hands each one its part of the input.
        List<Lua.Table> readers = start.get("data") == null ? List.of() : start.tables("mapindex");
        Map<Lua.Table, Activity> values = new HashMap<>(Map.of(start, x));
        Function<Lua.Table, Activity> value = data -> Optional.ofNullable(values.get(data))
                .orElseThrow(() -> new OnwardException(module + ": a node is read before it is computed"));
        for (Lua.Table node : module.tables("forwardnodes")) {
            Lua.Table data = node.table("data");
            if (values.containsKey(data)) {
                continue;
            }
            List<Activity> inputs = data.tables("mapindex").stream().map(value).toList();
            Activity input = inputs.size() == 1 ? inputs.getFirst() : new Activity.Items(inputs);
            if (readers.size() > 1 && readers.contains(data)) {
                input = item(module, x, readers.indexOf(data));
            }
            if (data.get("selectindex") != null) {
                input = item(module, input, position(data, "selectindex"));
            }
            values.put(data, data.get("module") instanceof Lua.Table layer ? forward(layer, input) : input);
        }
        return value.apply(module.table("outnode").table("data"));
    }
}
