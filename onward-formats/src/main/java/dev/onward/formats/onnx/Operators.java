package dev.onward.formats.onnx;

import dev.onward.ir.Val;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The registry of operators. A node uses the newest entry that is not above its domain's opset. */
final class Operators {
    private static final Operators COMMON = common();

    /** Linking their functions takes a cold JVM a tenth of a second, which most models can do without. */
    private static final class Rare {
        static final Operators TABLE = rare();
    }

    /** Builds a node's outputs. It may return more than the node uses, or omit optional ones that it does not. */
    interface Operator extends Function<NodeContext, List<Val>> {}

    private final String domain;
    private final boolean takesStrings;
    private final Map<OnnxNode.OperatorName, NavigableMap<Integer, Operator>> entries;

    private Operators(
            String domain, boolean takesStrings, Map<OnnxNode.OperatorName, NavigableMap<Integer, Operator>> entries) {
        this.domain = domain;
        this.takesStrings = takesStrings;
        this.entries = entries;
    }

    private static Operators common() {
        Operators operators = new Operators("", true, new HashMap<>());
        ElementwiseOperators.register(operators);
        CastOperators.register(operators);
        FillOperators.register(operators);
        ShapeOperators.register(operators);
        ReductionOperators.register(operators.ofNumbers());
        LayerOperators.register(operators.ofNumbers());
        ResizeOperators.register(operators);
        return operators;
    }

    private static Operators rare() {
        Operators operators = new Operators("", true, new HashMap<>());
        ControlOperators.register(operators);
        SequenceOperators.register(operators);
        ExtendedOperators.register(operators);
        if (!Collections.disjoint(operators.entries.keySet(), COMMON.entries.keySet())) {
            throw new IllegalStateException("an operator has versions among the common ones and the rare ones");
        }
        return operators;
    }

    /** The same registry, for adding to another domain. */
    Operators in(String otherDomain) {
        return new Operators(otherDomain, takesStrings, entries);
    }

    /** The same registry, for operators that refuse strings. A kernel would compute on their handles. */
    Operators ofNumbers() {
        return new Operators(domain, false, entries);
    }

    /** Adds an operator with one output, as it is from an opset on. */
    void add(String type, int since, Function<NodeContext, Val> operator) {
        addMany(type, since, n -> List.of(operator.apply(n)));
    }

    void addMany(String type, int since, Operator operator) {
        var versions = entries.computeIfAbsent(new OnnxNode.OperatorName(domain, type, ""), _ -> new TreeMap<>());
        if (versions.put(since, takesStrings ? operator : n -> operator.apply(n.requireNumbers())) != null) {
            throw new IllegalStateException(type + " is registered twice for opset " + since);
        }
    }

    static @Nullable Operator find(OnnxNode.OperatorName name, int opset) {
        Operators table = COMMON.entries.containsKey(name) ? COMMON : Rare.TABLE;
        var entry = table.entries
                .getOrDefault(name, Collections.emptyNavigableMap())
                .floorEntry(opset);
        return entry == null ? null : entry.getValue();
    }
}
