package dev.onward.formats.torch.syntax;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A function or a class. */
public sealed interface Definition {
    record Parameter(String name, Expression type, @Nullable Expression absent) {}

    /** It returns only in its last statement, since PyTorch rewrites early exits as branches. */
    record Def(String name, List<Parameter> parameters, Expression returns, List<Statement> body)
            implements Definition {}

    /**
     * A class.
     *
     * @param base such as {@code Module} or {@code NamedTuple}
     * @param fields the declared attributes' types, in order
     * @param constants the values that the class itself holds, such as an enum's members
     */
    record ClassDef(
            String name,
            String base,
            Map<String, Expression> fields,
            Map<String, Expression> constants,
            Map<String, Def> methods)
            implements Definition {}
}
