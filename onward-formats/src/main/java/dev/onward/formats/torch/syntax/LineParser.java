package dev.onward.formats.torch.syntax;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.torch.syntax.Lexer.Kind;
import dev.onward.formats.torch.syntax.Lexer.Token;
import dev.onward.ir.Limit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the expressions of one logical line. */
final class LineParser {

    private static final Token END = new Token(Kind.MARK, "the end of the line");

    private final Lexer.Line line;
    private final Limits limits;
    private int at;
    private int depth;

    LineParser(Lexer.Line line, Limits limits) {
        this.limits = limits;
        this.line = line;
    }

    String place() {
        return line.place();
    }

    private Token peek(int ahead) {
        return at + ahead < line.tokens().size() ? line.tokens().get(at + ahead) : END;
    }

    private boolean sees(int ahead, String text) {
        return peek(ahead).kind() != Kind.STRING && peek(ahead).text().equals(text);
    }

    boolean take(String text) {
        boolean seen = sees(0, text);
        at += seen ? 1 : 0;
        return seen;
    }

    void expect(String text) {
        if (!take(text)) {
            throw unexpected("'" + text + "'");
        }
    }

    void expectEnd() {
        if (at < line.tokens().size()) {
            throw unexpected(END.text());
        }
    }

    OnwardException unexpected(String expected) {
        return new OnwardException(place() + ": expected " + expected + ", but found " + peek(0).text());
    }

    String name() {
        if (peek(0).kind() != Kind.NAME) {
            throw unexpected("a name");
        }
        return line.tokens().get(at++).text();
    }

    /** Reads items up to a closing mark, and allows a comma after the last. */
    void until(String close, Runnable item) {
        while (!take(close)) {
            item.run();
            if (!sees(0, close)) {
                expect(",");
            }
        }
    }

    /** An expression, or a tuple without brackets. */
    Expression expressions() {
        Expression first = expression();
        if (!sees(0, ",")) {
            return first;
        }
        List<Expression> items = new ArrayList<>(List.of(first));
        while (take(",") && at < line.tokens().size() && !sees(0, "=") && !sees(0, ")")) {
            items.add(expression());
        }
        return new Expression.TupleOf(items);
    }

    Expression expression() {
        int before = depth;
        descend();
        Expression result = atom();
        while (sees(0, ".") || sees(0, "(") || sees(0, "[")) {
            descend();
            if (take(".")) {
                result = new Expression.Attribute(result, name());
            } else {
                result = take("(") ? call(result) : subscript(result);
            }
        }
        depth = before;
        return result;
    }

    private void descend() {
        Limit.NESTING.require(limits, ++depth, place());
    }

    private Expression call(Expression function) {
        List<Expression> arguments = new ArrayList<>();
        Map<String, Expression> keywords = new LinkedHashMap<>();
        until(")", () -> {
            if (sees(1, "=")) {
                String keyword = name();
                expect("=");
                keywords.put(keyword, expression());
            } else {
                arguments.add(expression());
            }
        });
        return new Expression.Call(function, arguments, keywords);
    }

    private Expression subscript(Expression owner) {
        expect("[");
        List<Expression> indices = new ArrayList<>(List.of(expression()));
        if (take(":")) {
            Expression end = expression();
            expect("]");
            return Expression.call("slice", List.of(owner, indices.getFirst(), end));
        }
        take(",");
        indices.addAll(items("]"));
        return new Expression.Subscript(owner, indices);
    }

    private List<Expression> items(String close) {
        List<Expression> items = new ArrayList<>();
        until(close, () -> items.add(expression()));
        return items;
    }

    private Expression atom() {
        if (take("(")) {
            Expression inner = sees(0, ")") ? new Expression.TupleOf(List.of()) : expressions();
            expect(")");
            return inner;
        }
        if (take("[")) {
            return new Expression.ListOf(items("]"));
        }
        if (take("{")) {
            Expression.DictOf dict = new Expression.DictOf(new ArrayList<>(), new ArrayList<>());
            until("}", () -> {
                dict.keys().add(expression());
                expect(":");
                dict.values().add(expression());
            });
            return dict;
        }
        if (take("-")) {
            return peek(0).kind() == Kind.NUMBER ? number("-") : Expression.call("neg", List.of(expression()));
        }
        return switch (peek(0).kind()) {
            case NAME -> new Expression.Name(name());
            case NUMBER -> number("");
            case STRING -> new Expression.Constant(line.tokens().get(at++).text());
            case MARK -> throw unexpected("an expression");
        };
    }

    private Expression number(String sign) {
        String text = sign + peek(0).text();
        try {
            Object value = text.matches("-?\\d+") ? (Object) Long.parseLong(text) : (Object) Double.parseDouble(text);
            at++;
            return new Expression.Constant(value);
        } catch (NumberFormatException e) {
            throw unexpected("a real number of at most 64 bits");
        }
    }
}
