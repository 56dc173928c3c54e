package dev.onward.plan;

import dev.onward.OnwardException;
import dev.onward.backend.Launcher;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.HostValues;
import dev.onward.ir.Op;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.View;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A run of launches that needs nothing from the host once it has started. Its sizes are still symbolic. */
final class Segment implements Plan.Task {
    /**
     * A launch, which is left out where {@code work} is 0.
     *
     * @param overwrites for a buffer that it writes, one of the same size that it reads and that may be the same memory
     */
    record Step(Launcher launcher, Dim work, List<View> views, String origin, Map<Buffer, Buffer> overwrites) {}

    /** The steps from the first that touches a buffer to the last, and a buffer that the first may write it over. */
    record Lifetime(int first, int last, @Nullable Buffer overwrites) {}

    /** Something that has to hold before anything is launched. */
    @FunctionalInterface
    interface Guard {
        void verify(HostValues values);

        static Guard of(Op.Check check, String origin) {
            return values -> {
                if (values.evaluate(check.condition()) == 0) {
                    Object[] details = check.details().stream()
                            .map(sizes -> Arrays.stream(values.evaluate(sizes))
                                    .mapToObj(Long::toString)
                                    .collect(Collectors.joining(", ")))
                            .toArray();
                    // A branch that could not be built has kept its whole message.
                    String prefix = check.condition().equals(Expr.FALSE) ? "" : origin + ": ";
                    throw new OnwardException(prefix + String.format(check.message(), details));
                }
            };
        }

        static Guard of(List<Dim> shape, String origin) {
            return values -> {
                try {
                    Sizes.count(values.evaluate(shape));
                } catch (OnwardException e) {
                    throw new OnwardException(origin + ": " + e.getMessage(), e);
                }
            };
        }
    }

    private final List<Guard> guards;
    private final List<Symbol> symbols;
    private final Map<Val, View> imports;
    private final Map<Buffer, Long> constants;
    private final Map<Val, View> exports;
    private final List<Step> steps;
    private final List<Provenance.Part> parts;
    private final Map<Buffer, Lifetime> temporaries = new LinkedHashMap<>();

    Segment(
            List<Guard> guards,
            List<Symbol> symbols,
            Map<Val, View> imports,
            Map<Buffer, Long> constants,
            Map<Val, View> exports,
            List<Step> steps,
            List<Provenance.Part> parts) {
        this.guards = guards;
        this.symbols = symbols;
        this.imports = imports;
        this.constants = constants;
        this.exports = exports;
        this.steps = steps;
        this.parts = parts;
        Set<Buffer> outside = new HashSet<>(constants.keySet());
        imports.values().forEach(view -> outside.add(view.buffer()));
        exports.values().forEach(view -> outside.add(view.buffer()));
        for (int at = 0; at < steps.size(); at++) {
            for (View view : steps.get(at).views) {
                if (!outside.contains(view.buffer())) {
                    Lifetime here =
                            new Lifetime(at, at, steps.get(at).overwrites.get(view.buffer()));
                    temporaries.merge(view.buffer(), here, (a, b) -> new Lifetime(a.first, b.last, a.overwrites));
                }
            }
        }
    }

    List<Guard> guards() {
        return guards;
    }

    List<Symbol> symbols() {
        return symbols;
    }

    /** The values that this reads from earlier steps. */
    Map<Val, View> imports() {
        return imports;
    }

    Map<Buffer, Long> constants() {
        return constants;
    }

    Map<Val, View> exports() {
        return exports;
    }

    List<Step> steps() {
        return steps;
    }

    /** What the steps stand for, in their order. */
    List<Provenance.Part> parts() {
        return parts;
    }

    /** The buffers that live only inside this, in the order of their first use. */
    Map<Buffer, Lifetime> temporaries() {
        return temporaries;
    }
}
