package dev.onward.formats.torch.evaluator;

import dev.onward.ElementType;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.source.Contents;
import dev.onward.source.Guards;
import dev.onward.source.Script;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A saved module and its code. Each build starts from the objects as the file has them. */
public final class TorchModule implements Script {
    private final Library library;
    private final Pickled.Instance root;
    private final Map<String, Port> declared;
    private final Mappings files;
    private final Map<StoredTensor, Val> weights = new HashMap<>();
    private final Map<String, Definition.Def> methods = new LinkedHashMap<>();

    /** Takes the ports of the inputs of which the file tells more than their Python types do. */
    public TorchModule(Library library, Pickled.Instance root, Map<String, Port> declared, Mappings files) {
        this.library = library;
        this.root = root;
        this.declared = declared;
        this.files = files;
        library.classOf(root.className()).methods().forEach((name, method) -> {
            if (!name.startsWith("__") && !method.parameters().isEmpty()) {
                methods.put(name, method);
            }
        });
    }

    @Override
    public List<Method> methods() {
        return methods.values().stream()
                .map(method -> new Method(method.name(), inputs(method), outputs(method)))
                .toList();
    }

    @Override
    public Map<String, String> metadata() {
        return library.extras();
    }

    private List<Port> inputs(Definition.Def method) {
        return method.parameters().stream()
                .skip(1)
                .map(parameter -> port(parameter.name(), parameter.type(), parameter.absent() != null))
                .toList();
    }

    private Port port(String name, Expression type, boolean optional) {
        return declared.getOrDefault(name, Boundary.port(name, type, optional));
    }

    /** A tuple is several outputs, and None is no output. */
    private List<Port> outputs(Definition.Def method) {
        Expression type = method.returns();
        if (library.find(type.path()) instanceof Definition.ClassDef named
                && named.base().equals("NamedTuple")) {
            return named.fields().entrySet().stream()
                    .map(field -> port(field.getKey(), field.getValue(), false))
                    .toList();
        }
        if (type.path().equals("Tuple")) {
            List<Expression> types = type.typeArguments();
            return IntStream.range(0, types.size())
                    .mapToObj(i -> port("output" + i, types.get(i), false))
                    .toList();
        }
        return type.path().startsWith("None") ? List.of() : List.of(port("output", type, false));
    }

    @Override
    public ElementType floatType() {
        Map<ElementType, Long> counts = new TreeMap<>();
        new Census(library, root)
                .tensors().stream()
                        .filter(tensor ->
                                tensor.type().isFloat() && !tensor.sizes().isEmpty())
                        .forEach(tensor -> counts.merge(tensor.type(), tensor.count(), Long::sum));
        return counts.entrySet().stream()
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .orElse(ElementType.FLOAT32);
    }

    @Override
    public void count(Contents contents) {
        contents.setFormat(library.format());
        new Census(library, root).count(contents);
    }

    @Override
    public Result build(GraphBuilder g, String name, List<Tree<Val>> inputs, Tree<Val> before, Guards guards) {
        Definition.Def method = Objects.requireNonNull(methods.get(name));
        Forecast forecast = new Forecast(library, root, method, g);
        Context context = new Context(g, guards, library.version());
        Machine machine = new Machine(context, library, weights, forecast);
        Boundary boundary = new Boundary(context, library);
        Instance module = load(machine);
        State state = new State(context, module);
        state.restore(before);
        List<Object> arguments = new ArrayList<>(List.of(module));
        for (Tree<Val> input : inputs) {
            Definition.Parameter parameter = method.parameters().get(arguments.size());
            try {
                arguments.add(
                        Boundary.isAbsent(input) && parameter.absent() != null
                                ? machine.absent(parameter)
                                : boundary.argument(input, parameter.type()));
            } catch (OnwardException | NoSuchElementException e) {
                throw new OnwardException("the input '" + parameter.name() + "': " + e.getMessage(), e);
            }
        }
        Object result = machine.call(method, arguments, Map.of());
        List<Port> ports = outputs(method);
        List<Object> results = ports.isEmpty()
                ? List.of()
                : ports.getFirst().name().equals("output") ? List.of(result) : Values.items(context, result);
        return new Result(Indices.zip(results, ports, (value, _) -> boundary.result(value, 0)), state.capture());
    }

    /** Constants are loaded first too, so that they are older than any branch that uses them. */
    private Instance load(Machine machine) {
        try {
            library.constants().forEach(machine.loader::load);
            return Values.as(Instance.class, machine.loader.load(root), "a module");
        } catch (IndexOutOfBoundsException | NoSuchElementException | ArithmeticException e) {
            throw new OnwardException("the saved objects are damaged", e);
        }
    }

    @Override
    public void requireUnchanged() {
        files.requireUnchanged();
    }

    @Override
    public void close() {
        files.close();
    }
}
