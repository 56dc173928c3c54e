package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.formats.graphs.Ports;
import dev.onward.formats.graphs.Readers;
import dev.onward.formats.graphs.Registry;
import dev.onward.formats.graphs.Step;
import dev.onward.formats.graphs.Walk;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.source.Contents;
import dev.onward.source.SourceModel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A symbol joined with its arrays. The variables that have no array are the inputs. */
final class MxnetModel implements SourceModel {
    private static final Registry<Call> OPERATORS = new Registry<>();

    /** Their second input is a label, which only training reads. */
    private static final Set<String> LOSSES = Set.of(
            "SoftmaxOutput",
            "Softmax",
            "LinearRegressionOutput",
            "LogisticRegressionOutput",
            "MAERegressionOutput",
            "SVMOutput");

    static {
        MathOperators.register(OPERATORS);
        ShapeOperators.register(OPERATORS);
        IndexOperators.register(OPERATORS);
        LayerOperators.register(OPERATORS);
        VisionOperators.register(OPERATORS);
    }

    private record NodeStep(SymbolFile.Node node, List<String> inputs, List<String> outputs) implements Step {}

    private final List<NodeStep> steps = new ArrayList<>();
    private final List<Port> inputs = new ArrayList<>();
    private final List<Port> outputs = new ArrayList<>();
    private final List<String> results;
    private final SymbolFile symbol;
    private final Map<String, Tensor> arrays;

    MxnetModel(SymbolFile symbol, Map<String, Tensor> arrays) {
        this.symbol = symbol;
        this.arrays = arrays;
        this.results = symbol.heads().stream().map(this::name).toList();
        int[] used = usedOutputs();
        Map<String, SymbolFile.Node> variables = new LinkedHashMap<>();
        for (int i = 0; i < used.length; i++) {
            SymbolFile.Node node = symbol.nodes().get(i);
            if (used[i] > 0 && node.isVariable()) {
                variables.putIfAbsent(node.name(), node);
            } else if (used[i] > 0) {
                int number = i;
                steps.add(new NodeStep(
                        node,
                        operands(node),
                        IntStream.range(0, used[i])
                                .mapToObj(output -> name(new SymbolFile.Entry(number, output)))
                                .toList()));
            }
        }
        Registry.refuse(
                "operators",
                steps.stream()
                        .map(step -> step.node.op())
                        .filter(op -> !OPERATORS.has(op))
                        .toList());
        requireWeights(variables.keySet());
        variables.keySet().removeAll(arrays.keySet());
        Readers<NodeStep> readers = new Readers<>(steps);
        boolean uniform = arrays.values().stream().map(Tensor::type).distinct().count() == 1;
        ElementType usual = uniform ? arrays.values().iterator().next().type() : ElementType.FLOAT32;
        variables.values().forEach(variable -> inputs.add(declare(variable, readers, usual)));
        Set<String> taken = new HashSet<>();
        for (SymbolFile.Entry head : symbol.heads()) {
            String name = symbol.nodes().get(head.node()).name();
            // Gluon gives many nodes one name, and a node may have several outputs.
            outputs.add(Ports.open(taken.add(name) ? name : name + "_" + outputs.size(), null));
        }
    }

    private String name(SymbolFile.Entry entry) {
        SymbolFile.Node node = symbol.nodes().get(entry.node());
        return node.isVariable() ? node.name() : "#" + entry.node() + ":" + entry.output();
    }

    private static List<SymbolFile.Entry> read(SymbolFile.Node node) {
        return LOSSES.contains(node.op()) ? node.inputs().stream().limit(1).toList() : node.inputs();
    }

    /** For each node, how many of its outputs the results need. */
    private int[] usedOutputs() {
        int[] used = new int[symbol.nodes().size()];
        Consumer<SymbolFile.Entry> use = entry -> used[entry.node()] = Math.max(used[entry.node()], entry.output() + 1);
        symbol.heads().forEach(use);
        for (int i = used.length - 1; i >= 0; i--) {
            if (used[i] > 0) {
                read(symbol.nodes().get(i)).forEach(use);
            }
        }
        return used;
    }

    private List<String> operands(SymbolFile.Node node) {
        List<String> names = read(node).stream().map(this::name).toList();
        // Before 0.9 the statistics were not listed.
        return node.op().contains("BatchNorm") && names.size() == 3
                ? Indices.join(names, List.of(node.name() + "_moving_mean", node.name() + "_moving_var"))
                : names;
    }

    /** A layer's weights are never taken for inputs, so that the wrong file is refused here. */
    private void requireWeights(Set<String> variables) {
        List<String> missing = steps.stream()
                .filter(step -> step.node.op().matches("Convolution|Deconvolution|FullyConnected|.*BatchNorm"))
                .flatMap(step -> step.inputs.stream().skip(1))
                .filter(name -> (variables.contains(name) || !name.startsWith("#")) && !arrays.containsKey(name))
                .distinct()
                .toList();
        if (!missing.isEmpty()) {
            throw new OnwardException(
                    "the weights lack " + missing.size() + " of its arrays, such as '" + missing.getFirst()
                            + "'; expected the file that Gluon's export or a checkpoint wrote with this graph");
        }
    }

    /** Follows an input to the first layer, whose weights tell its type and whether it is an image. */
    private Port declare(SymbolFile.Node variable, Readers<NodeStep> readers, ElementType usual) {
        double[] number = Call.parse("__dtype__", variable.attributes().getOrDefault("__dtype__", ""));
        ElementType type = number.length == 1 && number[0] >= 0 ? ArrayFile.type((int) number[0]) : null;
        String value = variable.name();
        boolean channelsLast = false;
        for (int at = readers.next(value, -1); at >= 0; at = readers.next(value, at)) {
            NodeStep step = steps.get(at);
            if (step.inputs.indexOf(value) != 0) {
                continue;
            }
            String op = step.node.op();
            Map<String, String> attributes = step.node.attributes();
            Tensor weights = step.inputs.size() > 1 ? arrays.get(step.inputs.get(1)) : null;
            if (op.equals("Convolution")
                    && weights != null
                    && weights.rank() == 4
                    && !attributes.containsValue("NHWC")) {
                return attributes.getOrDefault("num_group", "1").equals("1")
                        ? Ports.images(
                                variable.name(), type == null ? weights.type() : type, weights.size(1), channelsLast)
                        : Ports.open(variable.name(), type == null ? weights.type() : type);
            }
            if (op.equals("transpose")
                    && !channelsLast
                    && Arrays.equals(
                            Call.parse("axes", attributes.getOrDefault("axes", "")), new double[] {0, 3, 1, 2})) {
                channelsLast = true;
            } else if (op.matches("Cast|cast|amp_cast")) {
                type = type == null ? ElementType.FLOAT32 : type;
            } else if (!op.matches("_\\w+_scalar|_copy|identity|BatchNorm")
                    && !(op.matches("broadcast_(add|sub|mul|div)") && weights != null)) {
                continue;
            }
            value = step.outputs.getFirst();
        }
        return Ports.open(variable.name(), type == null ? usual : type);
    }

    @Override
    public List<Port> inputs() {
        return inputs;
    }

    @Override
    public List<Port> outputs() {
        return outputs;
    }

    @Override
    public void count(Contents contents) {
        steps.forEach(step -> contents.addOperator(step.node.op(), 1));
        arrays.values().forEach(array -> contents.addParameters(array.type(), array.count()));
    }

    @Override
    public List<Val> build(GraphBuilder g, List<Val> values) {
        Importer importer = new Importer();
        arrays.forEach((name, array) -> importer.bind(name, g.constant(array)));
        return importer.walk(g, inputs, values, steps, results);
    }

    private static final class Importer extends Walk<NodeStep> {
        Importer() {
            super(null);
        }

        @Override
        protected Importer fresh() {
            return new Importer();
        }

        @Override
        protected String describe(NodeStep step) {
            return "node \"" + step.node.name() + "\" (" + step.node.op() + ")";
        }

        @Override
        protected List<Val> apply(GraphBuilder g, NodeStep step, List<@Nullable Val> inputs) {
            return OPERATORS.apply(step.node.op(), new Call(g, inputs, step.node.attributes()));
        }
    }
}
