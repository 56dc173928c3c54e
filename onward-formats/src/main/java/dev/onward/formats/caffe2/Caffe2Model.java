package dev.onward.formats.caffe2;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.formats.files.Message;
import dev.onward.formats.graphs.Ports;
import dev.onward.formats.graphs.Readers;
import dev.onward.formats.graphs.Registry;
import dev.onward.formats.graphs.Step;
import dev.onward.formats.graphs.Walk;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.Quantiser;
import dev.onward.source.Contents;
import dev.onward.source.SourceModel;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The init net followed by the predict net, as one list of operators over blobs that may be overwritten. */
final class Caffe2Model implements SourceModel {
    private static final Registry<Call> OPERATORS = new Registry<>();

    static {
        MathOperators.register(OPERATORS);
        TensorOperators.register(OPERATORS);
        LayerOperators.register(OPERATORS);
        VisionOperators.register(OPERATORS);
        Int8Operators.register(OPERATORS);
    }

    private final List<Net.Operator> operators;
    private final List<Port> inputs;
    private final List<String> results;

    Caffe2Model(Net init, Net predict) {
        results = (predict.outputs().isEmpty()
                        ? predict.operators().getLast().outputs().stream().limit(1)
                        : predict.outputs().stream().distinct())
                .toList();
        List<Net.Operator> steps = Net.trimmed(predict.operators(), results);
        Map<String, Net.Operator> fills = new HashMap<>();
        init.operators().forEach(fill -> fill.outputs().forEach(name -> fills.put(name, fill)));
        Readers<Net.Operator> readers = new Readers<>(steps);
        List<String> names = inputNames(predict, steps, readers, fills);
        Set<String> given = Set.copyOf(names);
        List<Net.Operator> weights = init.operators().stream()
                .filter(fill -> Collections.disjoint(given, fill.outputs()))
                .toList();
        operators = Net.trimmed(Indices.join(weights, steps), results);
        Registry.refuse(
                "operators",
                operators.stream()
                        .flatMap(Net.Operator::all)
                        .filter(operator -> operator.arms().isEmpty())
                        .map(Net.Operator::type)
                        .filter(type -> !OPERATORS.has(type))
                        .toList());
        inputs = names.stream().map(name -> declare(name, readers, fills)).toList();
    }

    /** The blobs that the init net leaves out or fills with a dummy. If there are none, the first that is read. */
    private static List<String> inputNames(
            Net predict, List<Net.Operator> steps, Readers<Net.Operator> readers, Map<String, Net.Operator> fills) {
        Set<String> needed = Step.needs(steps, List.of());
        Set<String> weights = steps.stream()
                .flatMap(Net.Operator::all)
                .filter(step -> step.type().matches("(Int8)?(Conv|FC).*|SpatialBN"))
                .flatMap(step -> step.inputs().stream().skip(1))
                .collect(Collectors.toSet());
        for (String name : needed) {
            if (weights.contains(name) && !fills.containsKey(name)) {
                throw new OnwardException(
                        "the init net lacks the weight '" + name + "'; expected the one that was saved with this net");
            }
        }
        List<String> names = Stream.concat(predict.inputs().stream(), needed.stream())
                .distinct()
                .filter(name -> needed.contains(name)
                        && (!fills.containsKey(name) || (isDummy(fills.get(name)) && isData(name, readers))))
                .toList();
        return names.isEmpty() ? needed.stream().limit(1).toList() : names;
    }

    /** Whether a fill holds nothing but zero. */
    private static boolean isDummy(Net.Operator fill) {
        Message values = fill.arguments().get(fill.type().equals("ConstantFill") ? "value" : "values");
        return values == null
                || (!values.has(3)
                        && !values.has(4)
                        && !values.has(6)
                        && values.fixed(values.has(2) ? 2 : 5, ElementType.FLOAT32)
                                        .mismatch(MemorySegment.ofArray(new float[1]))
                                < 0);
    }

    private static boolean isData(String name, Readers<Net.Operator> readers) {
        return readers.of(name)
                .anyMatch(step -> step.inputs().indexOf(name) == 0
                        || (step.inputs().indexOf(name) == 2
                                && step.type().matches("GenerateProposals.*|BBoxTransform")));
    }

    /** The operators that read an input tell its type and whether it is an image. */
    private static Port declare(String name, Readers<Net.Operator> readers, Map<String, Net.Operator> fills) {
        String value = name;
        boolean transposed = false;
        for (int at = readers.next(value, -1); at >= 0; at = readers.next(value, at)) {
            Net.Operator step = readers.step(at);
            int position = step.inputs().indexOf(value);
            String type = step.type();
            if (type.equals(VisionOperators.UNPACK_PIXELS)) {
                return Ports.images(name, ElementType.UINT8, 4, true);
            }
            Net.Operator fill =
                    step.inputs().size() > 1 ? fills.get(step.inputs().get(1)) : null;
            long[] shape = fill == null ? new long[0] : fill.argument("shape").integers(6);
            if (position == 0 && type.matches("(Int8)?Conv(Relu)?") && shape.length == 4) {
                boolean last = step.argument("order").string(4).equals("NHWC");
                long groups = Math.max(1, step.argument("group").integer(3));
                return Ports.images(name, ElementType.FLOAT32, shape[last ? 3 : 1] * groups, last != transposed);
            }
            if (!type.matches("NCHW2NHWC|NHWC2NCHW|Int8Quantize|StopGradient")) {
                boolean anyType = type.matches("Cast|If")
                        || (position > 0 && type.matches("Gather|BatchPermutation|Reshape|Slice|Split"));
                return Ports.open(name, anyType ? null : ElementType.FLOAT32);
            }
            transposed ^= type.contains("2N");
            value = step.outputs().getFirst();
        }
        return Ports.open(name, ElementType.FLOAT32);
    }

    @Override
    public List<Port> inputs() {
        return inputs;
    }

    @Override
    public List<Port> outputs() {
        return results.stream().map(name -> Ports.open(name, null)).toList();
    }

    @Override
    public void count(Contents contents) {
        operators.stream().flatMap(Net.Operator::all).forEach(operator -> {
            if (operator.type().contains("Given")) {
                contents.addParameters(
                        TensorOperators.givenType(operator),
                        Sizes.count(operator.argument("shape").integers(6)));
            } else {
                contents.addOperator(operator.type(), 1);
            }
        });
    }

    @Override
    public List<Val> build(GraphBuilder g, List<Val> values) {
        Importer importer = new Importer(new HashMap<>(), null);
        return importer.walk(g, inputs, values, operators, results);
    }

    private static final class Importer extends Walk<Net.Operator> {
        private final Map<Val, Quantiser> encodings;

        Importer(Map<Val, Quantiser> encodings, @Nullable Importer outer) {
            super(outer);
            this.encodings = encodings;
        }

        @Override
        protected Importer fresh() {
            return new Importer(encodings, null);
        }

        @Override
        protected String describe(Net.Operator step) {
            return "operator \""
                    + step.outputs().stream()
                            .filter(name -> !name.isEmpty())
                            .findFirst()
                            .orElse("") + "\" (" + step.type() + ")";
        }

        @Override
        protected List<Val> apply(GraphBuilder g, Net.Operator step, List<@Nullable Val> inputs) {
            Call call = new Call(g, inputs, step, encodings);
            if (step.arms().isEmpty()) {
                return OPERATORS.apply(step.type(), call);
            }
            IntFunction<Function<GraphBuilder, List<Val>>> arm = i -> inner ->
                    new Importer(encodings, this).walk(inner, step.arms().get(i), step.outputs());
            return ControlFlow.branch(g, g.readCondition(call.x()), arm.apply(0), arm.apply(1));
        }
    }
}
