package dev.onward.formats.torch.evaluator;

import dev.onward.OnwardException;
import dev.onward.formats.torch.syntax.Definition;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The code of a file. */
public interface Library {
    /** The class or function of a qualified name, or null if that is only a namespace or nothing at all. */
    @Nullable
    Definition find(String name);

    /** What {@code CONSTANTS.c0} and onward stand for, as a pickle holds them. */
    List<Object> constants();

    /** The operator version. */
    int version();

    /** The texts that were saved beside the model, by name. */
    Map<String, String> extras();

    default String format() {
        return "TorchScript";
    }

    default Definition.ClassDef classOf(String name) {
        if (find(name) instanceof Definition.ClassDef defined) {
            return defined;
        }
        throw new OnwardException("the archive's code does not define the class " + name);
    }
}
