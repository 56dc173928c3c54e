package dev.onward.formats.torch;

import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.archive.Unpickler;
import dev.onward.formats.torch.archive.Zip;
import dev.onward.formats.torch.evaluator.Library;
import dev.onward.formats.torch.evaluator.TorchModule;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Expression.Constant;
import dev.onward.formats.torch.syntax.Expression.Name;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.ops.Indices;
import dev.onward.source.Source;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A .pt2 archive, as a module with its parameters and buffers for attributes and its graph for {@code forward}. */
final class ExportArchive implements Library {
    private static final String EARLY_PROGRAM = "serialized_exported_program.json";
    private static final String CLASS = "the exported program";
    private static final String PLACE = "the inputs";
    private static final Name SELF = new Name("exported module");

    private final Zip zip;
    private final String name;
    private final Json program;
    private final Json graph;
    private final ExportGraph code;
    private final List<Statement> body = new ArrayList<>();
    private final Map<String, Port> ports = new HashMap<>();
    private final Map<String, Expression> sizes = new HashMap<>();
    private Map<String, Definition.Def> methods = Map.of();

    static boolean recognises(Zip zip) {
        return zip.has("archive_format") || zip.has(EARLY_PROGRAM);
    }

    ExportArchive(Zip zip) {
        this.zip = zip;
        List<String> files = zip.names().stream()
                .filter(entry -> entry.matches("models/[^/]+\\.json") || entry.equals(EARLY_PROGRAM))
                .toList();
        if (files.isEmpty()) {
            throw new OnwardException(
                    zip.names().stream().anyMatch(entry -> entry.startsWith("data/aotinductor/"))
                            ? "this package holds native code from AOTInductor, which is never run; save the program with torch.export.save"
                            : "expected a program under models/, but found none");
        }
        String file = files.contains("models/model.json") ? "models/model.json" : files.getFirst();
        this.name = file.replaceAll("^models/|\\.json$", "");
        this.program = Json.read(zip, file);
        this.graph = program.get("graph_module").get("graph");
        this.code = new ExportGraph(graph, "");
    }

    @Override
    public String format() {
        return "torch.export (.pt2)";
    }

    Source open(Mappings mappings) {
        try {
            methods = Map.of(Method.FORWARD, forward());
            Map<String, Object> state = new LinkedHashMap<>(tensors("weights", "serialized_state_dict.pt"));
            state.putAll(tensors("constants", "serialized_constants.pt"));
            return new TorchModule(this, new Pickled.Instance(CLASS, state), ports, mappings);
        } catch (IndexOutOfBoundsException | NoSuchElementException | ClassCastException e) {
            throw new OnwardException("the program's graph and signature do not fit together", e);
        }
    }

    /** Earlier releases kept each kind of tensor in one checkpoint inside the archive. */
    private Map<String, Object> tensors(String kind, String earlyEntry) {
        String folder = "data/" + kind + "/";
        Map<String, Object> tensors = new LinkedHashMap<>();
        if (zip.has(folder + name + "_" + kind + "_config.json")) {
            Json config =
                    Json.read(zip, folder + name + "_" + kind + "_config.json").get("config");
            config.names().forEach(key -> tensors.put(key, tensor(folder, config.get(key))));
            return tensors;
        }
        for (String entry : List.of(earlyEntry, folder + name + ".pt")) {
            if (zip.has(entry) && zip.bytes(entry).byteSize() > 0 && checkpoint(entry) instanceof Map<?, ?> saved) {
                saved.forEach((key, value) -> tensors.put(key.toString(), value));
            }
        }
        return tensors;
    }

    private Object checkpoint(String entry) {
        return Unpickler.read(zip.nested(entry), "data");
    }

    private Object tensor(String folder, Json stored) {
        String entry = folder + stored.get("path_name").text();
        if (Boolean.TRUE.equals(stored.get("use_pickle").value())) {
            return checkpoint(entry);
        }
        Json meta = stored.get("tensor_meta");
        return new StoredTensor(
                new Pickled.Storage(Dtype.ofExport(meta.get("dtype").integer()), zip.bytes(entry)),
                meta.get("storage_offset").only().integer(),
                meta.list("sizes").stream().map(size -> size.only().integer()).toList(),
                meta.list("strides").stream()
                        .map(stride -> stride.only().integer())
                        .toList());
    }

    private Definition.Def forward() {
        Json module = program.get("graph_module");
        Json call = module.list("module_call_graph").getFirst().get("signature");
        List<Json> inputs = new ArrayList<>();
        Iterator<Json> specs = module.get("signature").list("input_specs").iterator();
        for (Json input : graph.list("inputs")) {
            Json spec = specs.next();
            if (spec.has("user_input") || spec.has("constant_input")) {
                inputs.add(input);
            } else {
                body.add(new Statement.Assign(PLACE, code.target(input), attribute(spec)));
            }
        }
        List<Definition.Parameter> parameters = parameters(call, inputs.iterator());
        body.addAll(code.statements());
        List<Json> outputs = new ArrayList<>();
        specs = module.get("signature").list("output_specs").iterator();
        for (Json output : graph.list("outputs")) {
            Json spec = specs.next();
            if (spec.has("user_output")) {
                outputs.add(output);
            } else if (!spec.has("user_input_mutation")) {
                body.add(new Statement.Assign("the outputs", attribute(spec), code.value(output)));
            }
        }
        Json tree = tree(call.get("out_spec"));
        List<Expression> types = new ArrayList<>();
        Iterator<Json> leaves = outputs.iterator();
        List<Expression> results = new ArrayList<>();
        boolean several = tree.has("type") && tree.get("type").text().endsWith("tuple");
        for (Json part : several ? tree.list("children_spec") : List.of(tree)) {
            results.add(output(part, leaves));
            types.add(new Name(part.has("type") ? "Any" : results.getLast() instanceof Name ? "Tensor" : "Any"));
        }
        body.add(new Statement.Return("the outputs", several ? new Expression.TupleOf(results) : results.getFirst()));
        return new Definition.Def(
                Method.FORWARD,
                parameters,
                several ? new Expression.Subscript(new Name("Tuple"), types) : types.getFirst(),
                body);
    }

    private static Expression attribute(Json spec) {
        String kind = spec.kind().replace("_mutation", "");
        if (!List.of("parameter", "buffer", "tensor_constant").contains(kind)) {
            throw new OnwardException("an input or output of the kind '" + spec.kind() + "' is not supported");
        }
        return new Expression.Attribute(SELF, spec.only().get(kind + "_name").text());
    }

    private Json tree(Json spec) {
        return Json.parse("the structure of the inputs or outputs", spec.text(), zip.limits())
                .items()
                .get(1);
    }

    /** The keys of a dict, or of a class that flattens as one. */
    private List<Expression> keys(Json tree) {
        String type = tree.get("type").text();
        Json context = type.endsWith("tuple") || type.endsWith("list") ? new Json(List.of()) : tree.get("context");
        List<Json> keys = (context.value() instanceof String text
                        ? Json.parse("a dict's keys", text, zip.limits())
                        : context)
                .items();
        boolean dataclass = !keys.isEmpty() && keys.getFirst().value() instanceof List<?>;
        return (dataclass ? keys.getFirst().items() : keys)
                .stream().<Expression>map(key -> new Constant(key.value())).toList();
    }

    private Expression output(Json tree, Iterator<Json> leaves) {
        if (!tree.has("type")) {
            return code.value(leaves.next());
        }
        List<Expression> items = tree.list("children_spec").stream()
                .map(child -> output(child, leaves))
                .toList();
        List<Expression> keys = keys(tree);
        return keys.size() == items.size() && !tree.get("type").text().matches(".*(list|tuple)")
                ? new Expression.DictOf(keys, items)
                : new Expression.ListOf(items);
    }

    /** The inputs are a pair: the positional arguments, and a dict of the others. */
    private List<Definition.Parameter> parameters(Json call, Iterator<Json> leaves) {
        List<Json> pair = tree(call.get("in_spec")).list("children_spec");
        List<Json> trees =
                Indices.join(pair.get(0).list("children_spec"), pair.get(1).list("children_spec"));
        List<Json> names = call.list("forward_arg_names");
        List<Definition.Parameter> parameters =
                new ArrayList<>(List.of(new Definition.Parameter(SELF.name(), SELF, null)));
        List<Statement> unpacking = new ArrayList<>();
        List<Expression> given = new ArrayList<>();
        for (int i = 0; i < trees.size(); i++) {
            String port = names.size() == trees.size() ? names.get(i).text() : "input" + i;
            given.add(new Name(port));
            Name argument = new Name("argument " + i);
            Json tree = trees.get(i);
            if (tree.has("type")) {
                unpack(tree, argument, port, leaves, unpacking);
                boolean flat = keys(tree).isEmpty()
                        && tree.list("children_spec").stream().noneMatch(child -> child.has("type"));
                ports.put(port, new Port(port, flat ? Port.Kind.SEQUENCE : Port.Kind.OTHER, false, null, null));
                parameters.add(new Definition.Parameter(port, new Name("Any"), null));
                continue;
            }
            Json leaf = leaves.next();
            bind(leaf, argument, port, unpacking);
            if (leaf.has("as_tensor")) {
                ports.put(port, port(port, meta(leaf)));
            }
            String type = switch (leaf.kind()) {
                case "as_int", "as_sym_int" -> "int";
                case "as_float", "as_sym_float" -> "float";
                case "as_bool", "as_sym_bool" -> "bool";
                case "as_string" -> "str";
                default -> "Any";
            };
            parameters.add(new Definition.Parameter(
                    port, new Name(type), code.value(leaf) instanceof Constant fixed ? fixed : null));
        }
        // A parameter's name may also be that of any value of the graph, so all are put aside first.
        List<Expression> aside = IntStream.range(0, given.size())
                .<Expression>mapToObj(i -> new Name("argument " + i))
                .toList();
        body.addFirst(new Statement.Assign(PLACE, new Expression.TupleOf(aside), new Expression.TupleOf(given)));
        body.addAll(unpacking);
        return parameters;
    }

    private void unpack(Json tree, Expression value, String port, Iterator<Json> leaves, List<Statement> statements) {
        if (!tree.has("type")) {
            bind(leaves.next(), value, port, statements);
            return;
        }
        List<Json> children = tree.list("children_spec");
        List<Expression> keys = keys(tree);
        statements.add(require(
                port,
                "eq",
                Expression.call("len", List.of(value)),
                new Constant((long) children.size()),
                "a length of "));
        for (int i = 0; i < children.size(); i++) {
            Expression key = keys.isEmpty() ? new Constant((long) i) : keys.get(i);
            unpack(children.get(i), new Expression.Subscript(value, List.of(key)), port, leaves, statements);
        }
    }

    /** Names an input, and requires of it what the export took for granted. */
    private void bind(Json leaf, Expression value, String port, List<Statement> statements) {
        if (code.value(leaf) instanceof Constant fixed) {
            statements.add(require(port, "eq", value, fixed, "the value that it was exported with, "));
            return;
        }
        statements.add(new Statement.Assign("the input '" + port + "'", code.target(leaf), value));
        if (!leaf.has("as_tensor")) {
            return;
        }
        List<Json> declared = meta(leaf).list("sizes");
        statements.add(require(
                port,
                "eq",
                Expression.call("dim", List.of(value)),
                new Constant((long) declared.size()),
                "a rank of "));
        for (int axis = 0; axis < declared.size(); axis++) {
            Expression size = Expression.call("size", List.of(value, new Constant((long) axis)));
            Port.Size known = size(declared.get(axis));
            Expression earlier = known.isFixed() ? new Constant(known.value()) : sizes.putIfAbsent(known.name(), size);
            if (earlier != null) {
                statements.add(require(port, "eq", size, earlier, "on axis " + axis + " a size of "));
            }
            Json ranges = program.get("range_constraints");
            // PyTorch exports with a least size of 2, but runs on 0 and 1 as well.
            if (ranges.has(known.name())
                    && ranges.get(known.name()).has("min_val")
                    && ranges.get(known.name()).get("min_val").integer() > 2) {
                statements.add(require(
                        port,
                        "ge",
                        size,
                        new Constant(ranges.get(known.name()).get("min_val").integer()),
                        "on axis " + axis + " a size of at least "));
            }
            if (ranges.has(known.name()) && ranges.get(known.name()).has("max_val")) {
                statements.add(require(
                        port,
                        "le",
                        size,
                        new Constant(ranges.get(known.name()).get("max_val").integer()),
                        "on axis " + axis + " a size of at most "));
            }
        }
    }

    private static Statement require(String port, String relation, Expression found, Expression wanted, String what) {
        Expression message = Expression.call(
                "format", List.of(new Constant("expected " + what + "{}, but found {}"), wanted, found));
        Expression holds = Expression.call(relation, List.of(found, wanted));
        return Statement.Assign.effect(
                "the input '" + port + "'", Expression.call("_assert_scalar", List.of(holds, message)));
    }

    private Json meta(Json tensor) {
        return graph.get("tensor_values").get(tensor.only().get("name").text());
    }

    private static Port port(String name, Json meta) {
        List<Port.Size> shape =
                meta.list("sizes").stream().map(ExportArchive::size).toList();
        return new Port(
                name,
                Port.Kind.TENSOR,
                false,
                Dtype.ofExport(meta.get("dtype").integer()).type(),
                shape);
    }

    private static Port.Size size(Json size) {
        if (size.has("as_int")) {
            return Port.Size.fixed(size.only().integer());
        }
        String formula = size.only()
                .get("expr_str")
                .text()
                .replaceAll("Symbol\\('(\\w+)'[^()]*\\)|Integer\\((-?\\d+)\\)", "$1$2");
        return formula.matches("\\d{1,18}") ? Port.Size.fixed(Long.parseLong(formula)) : Port.Size.free(formula);
    }

    @Override
    public @Nullable Definition find(String qualified) {
        return qualified.equals(CLASS) ? new Definition.ClassDef(CLASS, "Module", Map.of(), Map.of(), methods) : null;
    }

    @Override
    public List<Object> constants() {
        return List.of();
    }

    @Override
    public Map<String, String> extras() {
        return zip.texts("extra/");
    }

    @Override
    public int version() {
        return Integer.MAX_VALUE;
    }
}
