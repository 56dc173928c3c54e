package dev.onward.ir;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Collects the nodes of one region. Work on constants adds no node: it yields another constant, computed when needed.
 * Branches and loops are in {@link ControlFlow}, lists in {@link Lists}.
 */
public final class GraphBuilder {
    /** A constant may be this large, or twice its inputs. Beyond that it is cheaper to compute than to keep. */
    private static final int FREE_CONSTANT_SIZE = 4096;

    /** The most elements that the host reads one by one. */
    private static final int LARGEST_READ = 4096;

    private final Evaluator evaluator;
    private final Limits limits;
    private final boolean wide;
    private final Effort effort;
    private final List<Node> nodes = new ArrayList<>();
    private Inherited<Val, List<Expr>> reads = new Inherited<>();
    private final Map<Expr, Long> pinned = new HashMap<>();
    private Inherited<Expr, Boolean> established = new Inherited<>();
    private final Map<Val, Val> reshaped = new HashMap<>();
    private String origin = "the model";

    public GraphBuilder(Evaluator evaluator) {
        this(evaluator, Limits.DEFAULT);
    }

    public GraphBuilder(Evaluator evaluator, Limits limits) {
        this(evaluator, limits, false);
    }

    public GraphBuilder(Evaluator evaluator, Limits limits, boolean wide) {
        this(evaluator, limits, wide, new Effort(limits));
    }

    private GraphBuilder(Evaluator evaluator, Limits limits, boolean wide, Effort effort) {
        this.evaluator = evaluator;
        this.limits = limits;
        this.wide = wide;
        this.effort = effort;
    }

    /** Whether more work in shorter chains pays, as with thousands of threads. No result may depend on this. */
    public boolean isWide() {
        return wide;
    }

    public Limits limits() {
        return limits;
    }

    /** Counts one node of the model against the limit, each time that it is built. */
    public void countStep() {
        effort.countStep();
    }

    /** How many operations have been built so far, in all regions. */
    public long operations() {
        return effort.operations();
    }

    /** A builder for a region nested at this point, which knows what this one knows so far. */
    public GraphBuilder nested() {
        return nested(effort);
    }

    /** As {@link #nested()}, for a region that is built by itself at some later time. */
    GraphBuilder later() {
        return nested(new Effort(limits));
    }

    private GraphBuilder nested(Effort shared) {
        GraphBuilder inner = new GraphBuilder(evaluator, limits, wide, shared);
        inner.reads = reads.nested();
        inner.pinned.putAll(pinned);
        inner.established = established.nested();
        inner.origin = origin;
        return inner;
    }

    void pin(Expr value, long bits) {
        pinned.put(value, bits);
    }

    /** Names the source of the nodes that follow, such as {@code node "conv1" (Conv, opset 13)}. */
    public void origin(String description) {
        Stop.check();
        origin = description;
    }

    public String origin() {
        return origin;
    }

    public Region finish(List<Val> parameters, List<Val> results) {
        return new Region(List.copyOf(parameters), List.copyOf(nodes), List.copyOf(results));
    }

    List<Val> add(Op op, List<Val> inputs, List<? extends Type> types) {
        effort.countOperation();
        List<Val> outputs = types.stream().map(Val::of).toList();
        nodes.add(new Node(op, List.copyOf(inputs), outputs, origin));
        return outputs;
    }

    public Val constant(Tensor tensor) {
        if (tensor.type() != ElementType.STRING) {
            Limit.TENSOR.require(limits, tensor.data().byteSize(), tensor);
            return Val.constant(tensor);
        }
        // Handles of strings belong to a call, so each call makes its own.
        Type type = new Type.Array(tensor.type(), Dim.list(tensor.shape()));
        return host(List.of(), List.of(type), _ -> List.of(tensor)).getFirst();
    }

    /** A tensor of host expressions in row-major order, such as a shape. */
    public Val tensorOf(ElementType type, List<Dim> shape, List<Expr> contents) {
        Type.Array array = new Type.Array(type, shape);
        if (contents.stream().allMatch(Expr::isLiteral) && type != ElementType.STRING) {
            MemorySegment data = Elements.allocate(type, contents.size());
            for (int i = 0; i < contents.size(); i++) {
                Elements.write(
                        type,
                        data,
                        i,
                        contents.get(i).requireType(Scalar.of(type)).bits());
            }
            return Val.constant(Tensor.wrap(type, data, new HostValues().evaluate(shape)));
        }
        Axes axes = Axes.over(shape);
        Dim flat = Axes.flatten(axes.index(), shape);
        Expr body = Expr.literal(Scalar.of(type), 0);
        for (int i = contents.size() - 1; i >= 0; i--) {
            body = flat.le(Dim.of(i)).select(contents.get(i), body);
        }
        Val output = Val.withContents(array, List.copyOf(contents));
        nodes.add(Node.of(new Op.Map(axes, body), output, origin));
        return output;
    }

    /** A tensor whose elements are a function of their index. The function runs once, on a symbolic index. */
    public Val map(ElementType type, List<Dim> shape, Function<List<Dim>, Expr> element) {
        return map(type, shape, element, null);
    }

    /** A map that a back end may recognise. */
    public Val map(ElementType type, List<Dim> shape, Function<List<Dim>, Expr> element, @Nullable Pattern pattern) {
        Val output = Val.of(new Type.Array(type, shape));
        requireValid(output);
        Axes axes = Axes.over(shape);
        boolean empty = output.count().is(0);
        Expr body = empty ? Expr.literal(output.scalar(), 0) : element.apply(axes.index());
        Node node =
                Node.of(new Op.Map(axes, body.requireType(output.scalar()), empty ? null : pattern), output, origin);
        List<Expr> contents = SmallTensors.contents(node);
        if (contents != null) {
            return tensorOf(type, shape, contents);
        }
        return addOrDefer(node, List.of(body)).getFirst();
    }

    /** Notes that a value has the elements of another, in the same row-major order. */
    public Val reshapeOf(Val source, Val result) {
        reshaped.put(result, beforeReshapes(source));
        return result;
    }

    /** The value that reshapes in this region have made this one from, or else itself. */
    public Val beforeReshapes(Val value) {
        return reshaped.getOrDefault(value, value);
    }

    /** A map of constants that is itself a constant, however much larger than them it is. */
    public Val constantMap(ElementType type, List<Dim> shape, Function<List<Dim>, Expr> element) {
        Val output = Val.of(new Type.Array(type, shape));
        Axes axes = Axes.over(shape);
        return defer(Node.of(new Op.Map(axes, element.apply(axes.index())), output, origin))
                .getFirst();
    }

    /** Builds products of whole numbers, and marks each as {@link Pattern#exact}. */
    public Val exactly(Supplier<Val> products) {
        int first = nodes.size();
        Val result = products.get();
        nodes.subList(first, nodes.size())
                .replaceAll(node -> node.op() instanceof Op.Map(var axes, var body, Pattern pattern) && pattern != null
                        ? Node.of(new Op.Map(axes, body, pattern.exactly()), node.output(), node.origin())
                        : node);
        return result;
    }

    /** Runs a program for each index of {@code tasks}, and returns its outputs in the order it declared them. */
    public List<Val> routine(List<Dim> tasks, BiConsumer<RoutineBuilder, List<Dim>> program) {
        Axes axes = Axes.over(tasks);
        RoutineBuilder routine = new RoutineBuilder();
        program.accept(routine, axes.index());
        Node node = routine.build(axes, origin);
        node.outputs().forEach(this::requireValid);
        List<Expr> used = new ArrayList<>(((Op.Routine) node.op()).expressions());
        used.add(Expr.integer(axes.count()));
        return addOrDefer(node, used);
    }

    private void requireValid(Val output) {
        effort.countOperation();
        if (output.shape().stream().allMatch(Dim::isConstant)) {
            long count = Sizes.count(new HostValues().evaluate(output.shape()));
            Limit.TENSOR.require(limits, count * output.element().bytes(), output);
        } else if (output.shape().stream()
                .anyMatch(size -> !size.isHost() || size.range().max() < 0)) {
            throw new OnwardException("the shape " + output.shape() + " is not valid");
        }
    }

    private List<Val> addOrDefer(Node node, List<Expr> expressions) {
        if (!isConstant(node, expressions)) {
            nodes.add(node);
            return node.outputs();
        }
        return defer(node);
    }

    private List<Val> defer(Node node) {
        Evaluator folder = evaluator;
        return node.outputs().stream()
                .map(output -> effort.constant(output.array(), node.inputs(), () -> folder.evaluate(node, output)))
                .toList();
    }

    private static boolean isConstant(Node node, List<Expr> expressions) {
        if (!node.inputs().stream().allMatch(Val::isConstant)
                || expressions.stream().anyMatch(e -> e.symbols().stream().anyMatch(Symbol::isHost))) {
            return false;
        }
        long read = node.inputs().stream().mapToLong(v -> v.count().value()).sum();
        return node.outputs().stream()
                .allMatch(output -> output.element() != ElementType.STRING
                        && output.shape().stream().allMatch(Dim::isConstant)
                        && output.count().value() <= Math.max(FREE_CONSTANT_SIZE, 2 * read));
    }

    /**
     * Requires a host condition: now if it is decided, else on each call before anything that follows runs.
     *
     * @param message what was expected and found, with a {@code %s} for each detail
     * @param details sizes and shapes, shown with their values in the failing call, and anything else as text
     */
    @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency for every user.
    public void check(Expr condition, String message, Object... details) {
        if (condition.isTrue() || established.getOrDefault(condition, false)) {
            return;
        }
        if (condition.isFalse()) {
            throw new OnwardException(String.format(message, details));
        }
        List<List<Dim>> sizes = new ArrayList<>();
        Object[] texts = new Object[details.length];
        for (int i = 0; i < details.length; i++) {
            List<?> items = details[i] instanceof List<?> list ? list : List.of(details[i]);
            if (items.stream().allMatch(Dim.class::isInstance)) {
                sizes.add(items.stream().map(Dim.class::cast).toList());
                texts[i] = details[i] instanceof List<?> ? "[%s]" : "%s";
            } else {
                texts[i] = details[i].toString().replace("%", "%%");
            }
        }
        established.put(condition, true);
        add(new Op.Check(condition, String.format(message, texts), sizes), List.of(), List.of());
    }

    /** The value, or a failure that names this node where a condition on data is false. */
    public Expr checked(Expr condition, Expr value, String problem) {
        return Expr.checked(condition.requireType(Scalar.BOOL), value, origin + ": " + problem);
    }

    /**
     * The elements of a small tensor as host expressions. If the host does not know them this reads them from the
     * device, which waits for it.
     */
    public List<Expr> read(Val tensor) {
        List<Expr> earlier = reads.get(tensor);
        List<Expr> known = earlier != null ? earlier : tensor.contents();
        if (known != null) {
            return known;
        }
        long count = fixed(tensor.count());
        if (count > LARGEST_READ) {
            throw new OnwardException("expected at most " + LARGEST_READ + " values, but found " + tensor);
        }
        return read(tensor, tensor.scalar(), (int) count);
    }

    private List<Expr> read(Val tensor, Scalar type, int count) {
        List<Symbol> symbols = new ArrayList<>();
        List<Expr> elements = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Symbol symbol = Symbol.hostValue("?");
            symbols.add(symbol);
            elements.add(Op.Read.valueOf(symbol, type));
        }
        add(new Op.Read(symbols), List.of(tensor), List.of());
        reads.put(tensor, elements);
        return elements;
    }

    /** The only element of a tensor, on the host. */
    public Expr readScalar(Val tensor) {
        if (tensor.count().isConstant() && !tensor.count().is(1)) {
            throw new OnwardException("expected one value, but found " + tensor);
        }
        return (tensor.count().is(1) ? read(tensor) : read(tensor, tensor.scalar(), 1)).getFirst();
    }

    /** Whether the only element of a boolean tensor is set. The tensor's structure need not be known. */
    public Expr readCondition(Val tensor) {
        return tensor.type() == Type.Other.UNKNOWN
                ? read(tensor, Scalar.BOOL, 1).getFirst()
                : readScalar(tensor).to(Scalar.BOOL);
    }

    /** The elements of a small integer tensor as sizes, which may vary between calls without any compiling. */
    public List<Dim> readDims(Val tensor) {
        return read(tensor).stream().map(Dim::of).toList();
    }

    /**
     * Host values as literals, for those that decide structure, such as axes. Each new combination of values compiles
     * the rest of the graph again, so sizes should stay symbolic wherever they can.
     *
     * @throws NeedsStructure unless all are constant or already pinned
     */
    public List<Expr> fixed(List<Expr> values) {
        List<Expr> open = values.stream()
                .filter(value -> !value.isLiteral() && !pinned.containsKey(value))
                .toList();
        if (!open.isEmpty()) {
            throw new NeedsStructure(open);
        }
        return values.stream()
                .map(value -> value.isLiteral() ? value : Expr.literal(value.type(), pinned.getOrDefault(value, 0L)))
                .toList();
    }

    /** One size, on the terms of {@link #fixed(List)}. */
    public long fixed(Dim size) {
        return fixed(List.of(size.to(Scalar.I64))).getFirst().bits();
    }

    /** The elements of an integer tensor, on the terms of {@link #fixed(List)}. */
    public long[] fixedLongs(Val tensor) {
        return fixed(read(tensor)).stream()
                .mapToLong(value -> value.to(Scalar.I64).bits())
                .toArray();
    }

    /** Runs plain Java on the host, for text and dictionaries. Fresh size symbols in the types take the results' sizes. */
    public List<Val> host(List<Val> inputs, List<? extends Type> types, UnaryOperator<List<Value>> function) {
        return add(new Op.Host(function), inputs, types);
    }
}
