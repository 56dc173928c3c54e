package dev.onward.formats.torch;

import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Expression.Constant;
import dev.onward.formats.torch.syntax.Expression.Name;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes a graph of a .pt2 file as statements. The names of a nested graph get a prefix of their own. */
record ExportGraph(Json graph, String prefix) {
    private static final int KEYWORD = 2;

    /** Finding the name of the file takes quadratic time. */
    private static final int LONGEST_LINE = 1000;

    List<Statement> statements() {
        List<Statement> statements = new ArrayList<>();
        graph.list("nodes").forEach(node -> statements.addAll(node(node)));
        return statements;
    }

    /** The node, and the line of Python that it was exported from. */
    private static String place(Json node) {
        String place = "node " + (node.has("name") ? "\"" + node.get("name").text() + "\" " : "") + "("
                + node.get("target").text() + ")";
        if (!node.has("metadata") || !node.get("metadata").has("stack_trace")) {
            return place;
        }
        List<String> lines = node.get("metadata")
                .get("stack_trace")
                .text()
                .lines()
                .map(String::strip)
                .toList();
        for (int i = lines.size() - 2; i >= 0; i--) {
            if (lines.get(i).startsWith("File ") && lines.get(i).length() <= LONGEST_LINE) {
                return place + " from " + lines.get(i).replaceFirst("^File \"(.*[/\\\\])?([^\"]*)\"", "$2") + " ("
                        + lines.get(i + 1) + ")";
            }
        }
        return place;
    }

    private List<Statement> node(Json node) {
        String target = node.get("target").text();
        String place = place(node);
        List<Json> inputs =
                node.list("inputs").stream().map(input -> input.get("arg")).toList();
        List<Expression> outputs =
                node.list("outputs").stream().map(this::target).toList();
        if (target.startsWith("torch.ops.higher_order.")) {
            return higherOrder(target.substring(target.lastIndexOf('.') + 1), place, inputs, outputs);
        }
        List<Expression> arguments = new ArrayList<>();
        Map<String, Expression> keywords = new LinkedHashMap<>();
        boolean python = !target.startsWith("torch.ops.");
        for (Json input : node.list("inputs")) {
            if (python || (input.has("kind") && input.get("kind").integer() != KEYWORD)) {
                arguments.add(value(input.get("arg")));
            } else {
                keywords.put(input.get("name").text(), value(input.get("arg")));
            }
        }
        String operator = python
                ? target.substring(target.lastIndexOf('.') + 1)
                : target.replaceFirst("^torch\\.ops\\.(aten\\.|prims\\.)?(.*)\\.\\w+$", "$2");
        Expression call = new Expression.Call(new Name("ops." + operator), arguments, keywords);
        Expression assigned = outputs.size() == 1 ? outputs.getFirst() : new Expression.TupleOf(outputs);
        return List.of(
                outputs.isEmpty() ? Statement.Assign.effect(place, call) : new Statement.Assign(place, assigned, call));
    }

    private List<Statement> higherOrder(String name, String place, List<Json> inputs, List<Expression> outputs) {
        Expression results = new Expression.TupleOf(outputs);
        boolean autocasts = name.equals("wrap_with_autocast")
                && Boolean.FALSE.equals(inputs.get(2).only().value());
        if (name.equals("wrap_with_set_grad_enabled") || autocasts) {
            int at = autocasts ? 4 : 1;
            return inline(
                    place,
                    inputs.get(at),
                    Indices.from(inputs, at + 1).stream().map(this::value).toList(),
                    results);
        }
        if (name.equals("cond")) {
            List<Expression> operands = ((Expression.ListOf) value(inputs.get(3))).items();
            return List.of(new Statement.If(
                    place,
                    value(inputs.get(0)),
                    inline(place, inputs.get(1), operands, results),
                    inline(place, inputs.get(2), operands, results)));
        }
        if (name.equals("while_loop")) {
            List<Expression> operands = Indices.join(outputs, ((Expression.ListOf) value(inputs.get(3))).items());
            Expression again =
                    new Name(prefix + inputs.getFirst().only().get("name").text() + "?");
            List<Statement> test = inline(place, inputs.get(0), operands, new Expression.TupleOf(List.of(again)));
            List<Statement> statements =
                    new ArrayList<>(List.of(new Statement.Assign(place, results, value(inputs.get(2)))));
            statements.addAll(test);
            statements.add(new Statement.While(
                    place, again, Indices.join(inline(place, inputs.get(1), operands, results), test)));
            return statements;
        }
        return List.of(Statement.Assign.effect(place, Expression.call("higher_order." + name, List.of())));
    }

    private List<Statement> inline(String place, Json argument, List<Expression> operands, Expression results) {
        Json named = argument.get("as_graph");
        ExportGraph inner =
                new ExportGraph(named.get("graph"), prefix + named.get("name").text() + "/");
        List<Statement> statements = new ArrayList<>();
        List<Expression> parameters =
                inner.graph.list("inputs").stream().map(inner::target).toList();
        statements.add(
                new Statement.Assign(place, new Expression.TupleOf(parameters), new Expression.TupleOf(operands)));
        statements.addAll(inner.statements());
        List<Expression> yielded =
                inner.graph.list("outputs").stream().map(inner::value).toList();
        boolean unused = results.equals(new Expression.TupleOf(List.of()));
        statements.add(new Statement.Assign(place, unused ? new Name("") : results, new Expression.TupleOf(yielded)));
        return statements;
    }

    /** What to assign an output to. One that the file knows to be a constant is dropped. */
    Expression target(Json argument) {
        return switch (value(argument)) {
            case Name name -> name;
            case Expression.ListOf(var items) -> new Expression.TupleOf(items);
            default -> new Name("");
        };
    }

    Expression value(Json argument) {
        String kind = argument.kind();
        Json value = argument.only();
        return switch (kind) {
            case "as_none" -> new Constant(Pickled.None.NONE);
            case "as_tensor" -> name(value.get("name"));
            case "as_name" -> name(value);
            case "as_int", "as_layout", "as_memory_format" -> new Constant(value.integer());
            case "as_float" -> new Constant(value.real());
            case "as_string" -> new Constant(value.text());
            case "as_bool" -> new Constant(Boolean.TRUE.equals(value.value()));
            case "as_scalar_type" ->
                new Constant((long) Dtype.ofExport(value.integer()).number());
            case "as_device" -> new Constant(Pickled.Place.DEVICE);
            case "as_sym_int", "as_sym_bool", "as_sym_float", "as_optional_tensor" -> value(value);
            case "as_tensors",
                    "as_ints",
                    "as_floats",
                    "as_strings",
                    "as_bools",
                    "as_sym_ints",
                    "as_sym_bools",
                    "as_sym_floats",
                    "as_optional_tensors" ->
                new Expression.ListOf(value.items().stream()
                        .map(item -> value(new Json(Map.of(kind.substring(0, kind.length() - 1), item))))
                        .toList());
            default -> throw new OnwardException("an argument of the kind '" + kind + "' is not supported");
        };
    }

    private Name name(Json name) {
        return new Name(prefix + name.text());
    }
}
