package dev.onward.formats.torch;

import dev.onward.OnwardException;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.Unpickler;
import dev.onward.formats.torch.archive.Zip;
import dev.onward.formats.torch.aten.Aten;
import dev.onward.formats.torch.evaluator.Library;
import dev.onward.formats.torch.evaluator.TorchModule;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Parser;
import dev.onward.source.Source;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The code of a TorchScript archive. A file of it is parsed when something in it is first needed. */
final class ScriptArchive implements Library {
    private static final int NEWEST_VERSION = 10;

    private final Zip zip;
    private final String folder;
    private final List<Object> constants;
    private final int version;
    private final Map<String, Map<String, Definition>> files = new HashMap<>();
    private final Map<String, Definition> defined = new HashMap<>();

    /** Finds the files of qualified names in a folder. */
    ScriptArchive(Zip zip, String folder, List<?> constants) {
        this.zip = zip;
        this.folder = folder;
        this.constants = List.copyOf(constants);
        String stated =
                zip.text(zip.has(".data/version") ? ".data/version" : "version").strip();
        if (!stated.matches("\\d{1,4}") || Integer.parseInt(stated) > NEWEST_VERSION) {
            throw new OnwardException(
                    "expected an operator version of at most " + NEWEST_VERSION + ", but found another");
        }
        this.version = Integer.parseInt(stated);
    }

    static Source open(Zip zip, Mappings mappings) {
        if (Unpickler.read(zip, "constants") instanceof Pickled.Tuple(var constants)
                && Unpickler.read(zip, "data") instanceof Pickled.Instance root) {
            return new TorchModule(new ScriptArchive(zip, "code/", constants), root, Map.of(), mappings);
        }
        throw new OnwardException("expected a tuple in constants.pkl and a module in data.pkl");
    }

    void define(Definition.ClassDef module) {
        defined.put(module.name(), module);
    }

    @Override
    public @Nullable Definition find(String name) {
        int dot = name.lastIndexOf('.');
        if (dot < 0 || !name.startsWith("__torch__") || Aten.isReplaced(name)) {
            return defined.get(name);
        }
        String file = folder + name.substring(0, dot).replace('.', '/') + ".py";
        return zip.has(file)
                ? files.computeIfAbsent(file, _ -> Parser.parse(file, zip.text(file), zip.limits()))
                        .get(name.substring(dot + 1))
                : null;
    }

    @Override
    public List<Object> constants() {
        return constants;
    }

    @Override
    public Map<String, String> extras() {
        return zip.texts("extra/");
    }

    @Override
    public int version() {
        return version;
    }
}
