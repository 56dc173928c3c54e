package dev.onward.formats.torch.syntax;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.ir.Limit;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Cuts source into logical lines of tokens. A line goes on for as long as a bracket is open. */
final class Lexer {
    enum Kind {
        NAME,
        NUMBER,
        STRING,
        MARK
    }

    record Token(Kind kind, String text) {}

    record Line(String place, int indent, List<Token> tokens) {}

    private static final int LONGEST_QUOTE = 160;
    private static final int TOKENS_OF_A_NODE = 32;

    private final String file;
    private final String source;
    private final Limits limits;

    /** Equal tokens are one object, since most are a single character of the file. */
    private final Map<Token, Token> known = new HashMap<>();

    private long tokenCount;
    private int at;
    private int number = 1;

    private Lexer(String file, String source, Limits limits) {
        this.limits = limits;
        this.file = file;
        this.source = source + "\n";
    }

    static List<Line> lines(String file, String source, Limits limits) {
        Lexer lexer = new Lexer(file, source, limits);
        List<Line> lines = new ArrayList<>();
        while (lexer.at < lexer.source.length()) {
            Line line = lexer.line();
            Limit.NODES.require(limits, lexer.number, file, 2, "lines");
            if (!line.tokens.isEmpty()) {
                lines.add(line);
            }
        }
        return lines;
    }

    private Line line() {
        int start = at;
        skipWhile(c -> c == ' ');
        int indent = at - start;
        String quote = source.substring(at, Math.min(source.indexOf('\n', at), at + LONGEST_QUOTE));
        String place = file + ", line " + number + " (" + quote.strip() + ")";
        List<Token> tokens = new ArrayList<>();
        int open = 0;
        while (at < source.length()) {
            char c = source.charAt(at);
            if (c == '#') {
                skipWhile(other -> other != '\n');
            } else if (Character.isWhitespace(c)) {
                at++;
                number += c == '\n' ? 1 : 0;
                if (c == '\n' && open <= 0) {
                    break;
                }
            } else {
                open += "([{".indexOf(c) >= 0 ? 1 : ")]}".indexOf(c) >= 0 ? -1 : 0;
                Limit.NODES.require(limits, ++tokenCount, file, TOKENS_OF_A_NODE, "tokens");
                tokens.add(known.computeIfAbsent(token(c, place), token -> token));
            }
        }
        return new Line(place, indent, tokens);
    }

    private void skipWhile(Predicate<Character> test) {
        while (at < source.length() - 1 && test.test(source.charAt(at))) {
            at++;
        }
    }

    private Token token(char first, String place) {
        int start = at;
        if (first == '"' || first == '\'') {
            return new Token(Kind.STRING, string(first, place));
        }
        if (Character.isDigit(first)) {
            skipWhile(c -> Character.isLetterOrDigit(c)
                    || c == '.'
                    || ((c == '-' || c == '+') && source.charAt(at - 1) == 'e'));
            return new Token(Kind.NUMBER, source.substring(start, at));
        }
        skipWhile(c -> Character.isLetterOrDigit(c) || c == '_');
        if (at > start) {
            return new Token(Kind.NAME, source.substring(start, at));
        }
        at += source.startsWith("->", at) ? 2 : 1;
        return new Token(Kind.MARK, source.substring(start, at));
    }

    /** Bytes outside ASCII are written in octal. */
    private String string(char quote, String place) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (at++; source.charAt(at) != quote; at++) {
            char c = source.charAt(at);
            if (c == '\n' || (c == '\\' && source.charAt(at + 1) == '\n')) {
                throw new OnwardException(place + ": a string is not closed");
            }
            if (c != '\\') {
                bytes.writeBytes(String.valueOf(c).getBytes(StandardCharsets.UTF_8));
            } else if (source.substring(at + 1, Math.min(at + 4, source.length()))
                    .matches("[0-7]{3}")) {
                bytes.write(Integer.parseInt(source, at + 1, at + 4, 8));
                at += 3;
            } else {
                int known = "abfnrtv".indexOf(source.charAt(++at));
                bytes.write(known < 0 ? source.charAt(at) : "\007\b\f\n\r\t\013".charAt(known));
            }
        }
        at++;
        return bytes.toString(StandardCharsets.UTF_8);
    }
}
