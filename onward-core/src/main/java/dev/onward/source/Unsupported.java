package dev.onward.source;

import dev.onward.Method;
import dev.onward.OnwardException;
import java.util.List;

/** Refuses a file for its operators, and keeps what had been read of it. */
public final class Unsupported extends OnwardException {
    private static final long serialVersionUID = 1;

    private final transient Contents contents;
    private final transient List<Method> methods;

    public Unsupported(String what, Contents contents, List<Method> methods) {
        super("unsupported " + what + ": " + String.join(", ", contents.unsupported()));
        this.contents = contents;
        this.methods = methods;
    }

    public Contents contents() {
        return contents;
    }

    /** Empty for a format that tells its inputs from the operators that read them. */
    public List<Method> methods() {
        return methods;
    }
}
