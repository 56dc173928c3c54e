package dev.onward.vision.graph;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;

import dev.onward.ElementType;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.source.Guards;
import dev.onward.source.Script;
import dev.onward.source.Source;
import dev.onward.source.SourceModel;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Function;

/** A loaded model that takes images, as one part of a larger graph. */
public record Network(Source source, Method method) {
    /** The hub's detectors take a mask of the pixels that are not padding, which here is all of them. */
    private static final String MASK = "pixel_mask";

    /** A trace does not tell whether it holds for another batch than one. */
    private static final List<Port.Size> ONE_RGB_IMAGE =
            Objects.requireNonNull(Port.tensor("", FLOAT32, 1, 3, -1, -1).shape());

    /** Builds the larger graph. The network takes a batch of images, and gives its outputs by name. */
    @FunctionalInterface
    public interface Whole {
        List<Val> build(GraphBuilder g, List<Val> inputs, Function<Val, SequencedMap<String, Val>> network);
    }

    public static Network of(Source source, String method) {
        Method found = source.methods().stream()
                .filter(each -> each.name().equals(method))
                .findFirst()
                .orElseThrow(
                        () -> new OnwardException("expected a model with the method '" + method + "', but found none"));
        List<Port> inputs = found.inputs();
        if (inputs.isEmpty()
                || !inputs.stream()
                        .skip(1)
                        .allMatch(port -> port.optional() || port.name().equals(MASK))) {
            throw new OnwardException("expected a model that takes only an image, but it takes " + inputs);
        }
        return new Network(source, found);
    }

    /** Whether it takes a list of images, as torchvision's scripted detectors do. */
    private boolean takesList() {
        return source instanceof Script && method.inputs().getFirst().kind() == Port.Kind.SEQUENCE;
    }

    /** The input for images. One that leaves it open is taken to be channels first: a wrong layout cannot run. */
    public Port imagePort() {
        Port port = method.inputs().getFirst();
        List<Port.Size> sizes = port.shape() != null ? port.shape() : Indices.from(ONE_RGB_IMAGE, takesList() ? 1 : 0);
        int channels = sizes.size() - 3;
        if (channels >= 0
                && !sizes.get(channels).isFixed()
                && sizes.getLast().value() != 1
                && sizes.getLast().value() != 3) {
            sizes = Indices.with(sizes, channels, Port.Size.fixed(3));
        }
        ElementType type =
                port.type() != null ? port.type() : source instanceof Script script ? script.floatType() : FLOAT32;
        return new Port(port.name(), takesList() ? Port.Kind.TENSOR : port.kind(), false, type, sizes);
    }

    /** The larger graph, which takes over closing the model. */
    public Source within(List<Port> inputs, List<Port> outputs, Whole whole) {
        return switch (source) {
            case SourceModel model -> new Graph(this, model, inputs, outputs, whole);
            case Script script -> new Program(this, script, List.of(new Method(method.name(), inputs, outputs)), whole);
        };
    }

    private record Graph(Network network, SourceModel model, List<Port> inputs, List<Port> outputs, Whole whole)
            implements SourceModel {
        @Override
        public List<Val> build(GraphBuilder g, List<Val> values) {
            return whole.build(g, values, images -> {
                List<Val> arguments = network.arguments(g, images).stream()
                        .map(tree -> tree.leaves().isEmpty()
                                ? Val.of(Type.Other.NONE)
                                : tree.leaves().getFirst())
                        .toList();
                return network.named(model.build(g, arguments).stream()
                        .<Tree<Val>>map(Tree.Leaf::new)
                        .toList());
            });
        }

        @Override
        public void requireUnchanged() {
            model.requireUnchanged();
        }

        @Override
        public void close() {
            model.close();
        }
    }

    /** Every image meets the module in its first state, so that no result depends on an earlier image. */
    private record Program(Network network, Script script, List<Method> methods, Whole whole) implements Script {
        @Override
        public ElementType floatType() {
            return script.floatType();
        }

        @Override
        public Result build(GraphBuilder g, String method, List<Tree<Val>> inputs, Tree<Val> state, Guards guards) {
            List<Val> results = whole.build(
                    g,
                    new Tree.Items<>(inputs).leaves(),
                    images -> network.named(
                            script.build(g, method, network.arguments(g, images), Script.noState(), guards)
                                    .outputs()));
            return new Result(results.stream().<Tree<Val>>map(Tree.Leaf::new).toList(), Script.noState());
        }

        @Override
        public void requireUnchanged() {
            script.requireUnchanged();
        }

        @Override
        public void close() {
            script.close();
        }
    }

    private List<Tree<Val>> arguments(GraphBuilder g, Val images) {
        Tree<Val> first = new Tree.Leaf<>(images);
        List<Tree<Val>> arguments = new ArrayList<>(List.of(takesList() ? new Tree.Items<>(List.of(first)) : first));
        for (Port port : Indices.from(method.inputs(), 1)) {
            arguments.add(
                    port.optional() ? new Tree.Fixed<>(new Value.None()) : new Tree.Leaf<>(mask(g, port, images)));
        }
        return arguments;
    }

    private static Val mask(GraphBuilder g, Port port, Val images) {
        List<Dim> shape = Indices.without(images.shape(), 1);
        if (port.shape() != null && port.shape().size() == shape.size()) {
            shape = Indices.zip(port.shape(), shape, (size, own) -> size.isFixed() ? Dim.of(size.value()) : own);
        }
        ElementType type = Objects.requireNonNullElse(port.type(), INT64);
        return g.map(type, shape, _ -> Expr.of(Scalar.of(type), 1));
    }

    /** A tensor inside lists and dictionaries is named by the way to it. */
    private SequencedMap<String, Val> named(List<Tree<Val>> results) {
        SequencedMap<String, Val> named = new LinkedHashMap<>();
        for (int i = 0; i < results.size(); i++) {
            collect(i < method.outputs().size() ? method.outputs().get(i).name() : "output" + i, results.get(i), named);
        }
        return named;
    }

    private static void collect(String name, Tree<Val> tree, Map<String, Val> named) {
        if (tree instanceof Tree.Leaf<Val>(Val value)) {
            named.put(name, value);
        }
        for (int i = 0; i < tree.items().size(); i++) {
            collect(
                    name + "."
                            + (tree instanceof Tree.Entries<Val> entries
                                    ? entries.keys().get(i)
                                    : i),
                    tree.items().get(i),
                    named);
        }
    }
}
