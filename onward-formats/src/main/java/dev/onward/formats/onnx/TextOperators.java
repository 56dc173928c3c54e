package dev.onward.formats.onnx;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.F32;

import com.google.re2j.Pattern;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Lookups;
import dev.onward.ops.NGrams;
import dev.onward.ops.Operands;
import dev.onward.ops.Shapes;
import dev.onward.ops.Texts;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Operators on strings and on sequences of tokens. */
final class TextOperators {
    private TextOperators() {}

    static void register(Operators ops) {
        ops.add("StringConcat", 20, n -> Texts.concat(n.g(), n.input(0), n.input(1)));
        ops.addMany(
                "StringSplit",
                20,
                n -> Texts.split(n.g(), n.input(0), n.string("delimiter", ""), n.integer("maxsplit", -1)));
        ops.add("RegexFullMatch", 20, TextOperators::match);
        ops.add("StringNormalizer", 10, TextOperators::normalise);
        ops.add("TfIdfVectorizer", 9, TextOperators::tfIdf);
    }

    private static Val match(NodeContext n) {
        Pattern pattern = Regexes.compile(n.string("pattern", ""));
        return Elementwise.cast(
                n.g(), Texts.toIntegers(n.g(), n.input(0), text -> pattern.matches(text) ? 1 : 0), BOOL);
    }

    private static Val normalise(NodeContext n) {
        Val x = n.input(0);
        Operands.requireShape(n.g(), "words", x, x.rank() == 2 ? List.of(Dim.ONE, x.dim(1)) : List.of(x.count()));
        // A POSIX name such as tr_TR.UTF-8 starts with its language, which is all that casing depends on.
        Locale locale = Locale.of(n.string("locale", "").split("[-_.]", -1)[0]);
        UnaryOperator<String> change = switch (n.choice("case_change_action", "NONE", "LOWER", "UPPER")) {
            case "LOWER" -> word -> word.toLowerCase(locale);
            case "UPPER" -> word -> word.toUpperCase(locale);
            default -> UnaryOperator.identity();
        };
        UnaryOperator<String> key =
                n.flag("is_case_sensitive", false) ? UnaryOperator.identity() : word -> word.toLowerCase(locale);
        Set<String> stopWords =
                n.has("stopwords") ? n.strings("stopwords").stream().map(key).collect(Collectors.toSet()) : Set.of();
        List<Dim> shape =
                Indices.with(x.shape(), x.rank() - 1, Symbol.size("words").dim());
        return Texts.onHost(n.g(), List.of(x), STRING, shape, inputs -> {
            List<String> kept = inputs.getFirst().strings().stream()
                    .filter(word -> !stopWords.contains(key.apply(word)))
                    .map(change)
                    .toList();
            List<String> words = kept.isEmpty() ? List.of("") : kept;
            return shape.size() == 2 ? Tensor.of(words, 1, words.size()) : Tensor.of(words, words.size());
        });
    }

    private static Val tfIdf(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        Tensor pool = Tables.first(n, "pool_strings", "pool_int64s");
        long[] columns = n.integers("ngram_indexes");
        int width = Math.toIntExact(LongStream.of(columns).max().orElse(-1) + 1);
        Val rows = Tables.rows(g, x);
        int skips = Math.clamp(n.integer("max_skip_count"), 0, Integer.MAX_VALUE);
        Val counts = nGrams(n, pool, columns).count(g, Lookups.positions(g, rows, pool), width, skips);
        String mode = n.choice("mode", "TF", "IDF", "TFIDF");
        Val weights = n.has("weights") && !mode.equals("TF") ? g.constant(Tables.first(n, "weights")) : null;
        Operands.requireShape(g, "weights", weights, Dim.of(width));
        Val scores = g.map(FLOAT32, counts.shape(), index -> {
            Expr count = (mode.equals("IDF") ? counts.at(index).min(1) : counts.at(index)).to(F32);
            return weights == null ? count : count.mul(weights.at(index.get(1)));
        });
        return Shapes.reshape(g, scores, Indices.with(x.shape(), x.rank() - 1, scores.dim(1)));
    }

    /** The pool holds the unigrams, then the bigrams and so on. A token is known by its last position in the pool. */
    private static NGrams nGrams(NodeContext n, Tensor pool, long[] columns) {
        List<Object> items = Tables.keys(pool);
        Map<Object, Integer> tokens = new HashMap<>();
        IntStream.range(0, items.size()).forEach(i -> tokens.put(items.get(i), i));
        long[] starts = n.integers("ngram_counts");
        NGrams grams = new NGrams();
        int gram = 0;
        for (int length = 1; length <= starts.length; length++) {
            long end = length < starts.length ? starts[length] : items.size();
            for (int at = Math.toIntExact(starts[length - 1]); at < end; at += length, gram++) {
                if (at < 0
                        || at + length > Math.min(end, items.size())
                        || gram >= columns.length
                        || columns[gram] < 0) {
                    throw new OnwardException("expected a pool of whole n-grams with an index for each, but n-gram "
                            + gram + " is not one");
                }
                if (length >= n.positive("min_gram_length") && length <= n.positive("max_gram_length")) {
                    grams.add(
                            items.subList(at, at + length).stream()
                                    .map(tokens::get)
                                    .toList(),
                            (int) columns[gram]);
                }
            }
        }
        return grams;
    }
}
