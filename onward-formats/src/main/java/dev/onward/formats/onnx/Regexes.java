package dev.onward.formats.onnx;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.onward.OnwardException;
import java.util.ArrayDeque;
import java.util.Deque;

/** Compiles the regular expressions of a model, which match in linear time. */
final class Regexes {
    private static final int LONGEST = 2000;
    /** RE2/J writes out each counted repetition, so nested counts in a short pattern could fill the heap. */
    private static final long MOST_STEPS = 100_000;

    /** An escape, a class, a counted repetition with its largest count in group 1, or any other character. */
    private static final Pattern TOKEN = Pattern.compile(
            "(?s)\\\\Q.*?(?:\\\\E|$)|\\\\[pPx]\\{[^}]*\\}|\\\\.|\\[\\^?\\]?(?:\\[:\\^?\\w+:\\]|\\\\.|[^\\]])*\\]|\\{(?:\\d+,)?(\\d{1,4}),?\\}|.");

    private Regexes() {}

    static Pattern compile(String source) {
        if (source.length() > LONGEST || steps(source) > MOST_STEPS) {
            throw new OnwardException("expected a pattern of at most " + LONGEST + " characters, and " + MOST_STEPS
                    + " with its repetitions written out, but found a longer one");
        }
        try {
            return Pattern.compile(source);
        } catch (PatternSyntaxException e) {
            throw new OnwardException("expected a pattern in RE2's syntax, but found " + e.getMessage(), e);
        }
    }

    /** About how many characters a pattern has with its repetitions written out, up to just past the limit. */
    private static long steps(String source) {
        Deque<Long> groupStarts = new ArrayDeque<>();
        long steps = 0;
        long itemStart = 0;
        for (var token = TOKEN.matcher(source); steps <= MOST_STEPS && token.find(); ) {
            if (token.group(1) != null) {
                steps += (steps - itemStart) * Long.parseLong(token.group(1));
                continue;
            }
            if (token.group().equals("(")) {
                groupStarts.push(steps);
            }
            itemStart = token.group().equals(")") && !groupStarts.isEmpty() ? groupStarts.pop() : steps;
            steps++;
        }
        return steps;
    }
}
