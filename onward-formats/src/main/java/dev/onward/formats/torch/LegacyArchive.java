package dev.onward.formats.torch;

import dev.onward.OnwardException;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.archive.Unpickler;
import dev.onward.formats.torch.archive.Zip;
import dev.onward.formats.torch.evaluator.TorchModule;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Parser;
import dev.onward.source.Source;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The layout of PyTorch 1.0 to 1.2, in which {@code model.json} describes modules that have methods but no classes. */
final class LegacyArchive {
    private final Zip zip;
    private final Json model;
    private final List<StoredTensor> tensors;
    private final ScriptArchive code;
    private final List<?> attributes;
    private int modules;

    LegacyArchive(Zip zip) {
        this.zip = zip;
        this.model = Json.read(zip, "model.json");
        this.tensors = model.list("tensors").stream().map(this::tensor).toList();
        this.code = new ScriptArchive(zip, "libs/", tensors);
        Object pickled = zip.has("attributes.pkl") ? Unpickler.read(zip, "attributes", tensors) : List.of();
        this.attributes = pickled instanceof Pickled.Tuple(var items)
                ? items
                : pickled instanceof List<?> items ? items : List.of();
    }

    Source open(Mappings mappings) {
        return new TorchModule(code, module(model.get("mainModule")), Map.of(), mappings);
    }

    private StoredTensor tensor(Json tensor) {
        var storage = new Pickled.Storage(
                Dtype.ofName(tensor.get("dataType").text()),
                zip.bytes(tensor.get("data").get("key").text()));
        return new StoredTensor(
                storage,
                tensor.has("offset") ? tensor.get("offset").integer() : 0,
                tensor.list("dims").stream().map(Json::integer).toList(),
                tensor.list("strides").stream().map(Json::integer).toList());
    }

    private Pickled.Instance module(Json module) {
        Map<String, Object> state = new LinkedHashMap<>(Map.of("training", false));
        module.list("submodules").forEach(inner -> state.put(inner.get("name").text(), module(inner)));
        module.list("parameters").forEach(one -> state.put(one.get("name").text(), item(tensors, one.get("tensorId"))));
        module.list("attributes").forEach(one -> state.put(one.get("name").text(), item(attributes, one.get("id"))));
        Map<String, Definition.Def> methods = new LinkedHashMap<>();
        if (module.has("torchscriptArena")) {
            String file = module.get("torchscriptArena").get("key").text();
            Parser.parse(file, zip.text(file), zip.limits()).forEach((name, definition) -> {
                if (definition instanceof Definition.Def method) {
                    methods.put(name, method);
                }
            });
        }
        String name = "module " + modules++;
        code.define(new Definition.ClassDef(name, "Module", Map.of(), Map.of(), methods));
        boolean restores = methods.containsKey("__setstate__") && module.has("getStateAttributeId");
        return new Pickled.Instance(name, restores ? item(attributes, module.get("getStateAttributeId")) : state);
    }

    private static Object item(List<?> table, Json number) {
        if (number.integer() < 0 || number.integer() >= table.size()) {
            throw new OnwardException(
                    "model.json refers to item " + number.integer() + " of a table of " + table.size());
        }
        return table.get((int) number.integer());
    }
}
