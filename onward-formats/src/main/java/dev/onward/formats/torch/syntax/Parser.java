package dev.onward.formats.torch.syntax;

import dev.onward.Limits;
import dev.onward.ir.Limit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Reads the classes and functions of one source file. */
public final class Parser {

    private static final Expression TENSOR = new Expression.Name("Tensor");

    private final List<Lexer.Line> lines;
    private final Limits limits;
    private int at;
    private int depth;

    private Parser(List<Lexer.Line> lines, Limits limits) {
        this.limits = limits;
        this.lines = lines;
    }

    /** Anything else at the top of a file, such as an import, says nothing that its definitions do not. */
    public static Map<String, Definition> parse(String file, String source, Limits limits) {
        Parser parser = new Parser(Lexer.lines(file, source, limits), limits);
        Map<String, Definition> definitions = new LinkedHashMap<>();
        parser.block(-1, line -> {
            if (line.take("class")) {
                Definition.ClassDef defined = parser.classDef(line);
                definitions.put(defined.name(), defined);
            } else if (line.take("def")) {
                Definition.Def defined = parser.def(line);
                definitions.put(defined.name(), defined);
            }
        });
        return definitions;
    }

    private void block(int outerIndent, Consumer<LineParser> reader) {
        Limit.NESTING.require(
                limits, depth++, at == 0 ? "the file" : lines.get(at - 1).place());
        while (at < lines.size() && lines.get(at).indent() > outerIndent) {
            reader.accept(new LineParser(lines.get(at++), limits));
        }
        depth--;
    }

    /** The block that follows the colon of the line that was read last. */
    private void indented(LineParser header, Consumer<LineParser> reader) {
        header.expect(":");
        header.expectEnd();
        block(lines.get(at - 1).indent(), reader);
    }

    private Definition.ClassDef classDef(LineParser header) {
        String name = header.name();
        String base = "";
        if (header.take("(")) {
            base = header.expression().path();
            header.expect(")");
        }
        var defined =
                new Definition.ClassDef(name, base, new LinkedHashMap<>(), new HashMap<>(), new LinkedHashMap<>());
        indented(header, line -> {
            if (line.take("def")) {
                Definition.Def method = def(line);
                defined.methods().put(method.name(), method);
            } else if (!line.take("@")) {
                String field = line.expression().path();
                if (line.take(":")) {
                    defined.fields().put(field, line.expression());
                }
                if (line.take("=")) {
                    defined.constants().put(field, line.expression());
                }
            }
        });
        return defined;
    }

    private Definition.Def def(LineParser header) {
        String name = header.name();
        List<Definition.Parameter> parameters = new ArrayList<>();
        header.expect("(");
        header.until(")", () -> {
            if (!header.take("*")) {
                String parameter = header.name();
                Expression type = header.take(":") ? header.expression() : TENSOR;
                parameters.add(
                        new Definition.Parameter(parameter, type, header.take("=") ? header.expression() : null));
            }
        });
        Expression returns = header.take("->") ? header.expression() : TENSOR;
        return new Definition.Def(name, parameters, returns, body(header));
    }

    private List<Statement> body(LineParser header) {
        List<Statement> statements = new ArrayList<>();
        indented(header, line -> {
            if (!line.take("pass")) {
                statements.add(statement(line));
            }
        });
        return statements;
    }

    private Statement statement(LineParser line) {
        String place = line.place();
        if (line.take("if")) {
            int indent = lines.get(at - 1).indent();
            Expression condition = line.expression();
            return new Statement.If(place, condition, body(line), otherwise(indent));
        }
        if (line.take("for")) {
            String counter = line.name();
            line.expect("in");
            line.expect("range");
            return new Statement.For(place, counter, line.expression(), body(line));
        }
        if (line.take("while")) {
            return new Statement.While(place, line.expression(), body(line));
        }
        if (line.take("with")) {
            return new Statement.With(place, line.expression(), line.take("as") ? line.name() : "", body(line));
        }
        Statement simple = line.take("return") ? new Statement.Return(place, line.expressions()) : assignment(line);
        line.expectEnd();
        return simple;
    }

    private List<Statement> otherwise(int indent) {
        if (at < lines.size() && lines.get(at).indent() == indent) {
            LineParser next = new LineParser(lines.get(at), limits);
            if (next.take("else")) {
                at++;
                return body(next);
            }
        }
        return List.of();
    }

    private static Statement assignment(LineParser line) {
        Expression left = line.expressions();
        if (line.take(":")) {
            line.expression();
        }
        return line.take("=")
                ? new Statement.Assign(line.place(), left, line.expressions())
                : Statement.Assign.effect(line.place(), left);
    }
}
