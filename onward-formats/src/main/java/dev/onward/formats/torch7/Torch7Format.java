package dev.onward.formats.torch7;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Mappings;
import dev.onward.source.ModelFormat;
import dev.onward.source.SourceModel;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A network that {@code torch.save} wrote, by itself or in a checkpoint's table. */
public final class Torch7Format implements ModelFormat {
    @Override
    public String name() {
        return "Torch7";
    }

    @Override
    public boolean recognises(byte[] start) {
        return LuaReader.recognises(start);
    }

    @Override
    public SourceModel open(Path file, Limits limits) {
        return Mappings.open(files ->
                files.parse(file, bytes -> new Torch7Model(network(LuaReader.read(bytes, limits)), limits)));
    }

    private static Lua.Table network(@Nullable Object root) {
        if (!(root instanceof Lua.Table table)) {
            throw new OnwardException(
                    "expected a Torch7 network, but found " + (root instanceof Tensor ? "a storage" : root));
        }
        if (!table.type().isEmpty()) {
            return table;
        }
        List<Object> keys = table.entries().keySet().stream()
                .filter(key -> table.get(key) instanceof Lua.Table value
                        && value.type().matches("(nn|cudnn)\\.\\w+(?<!Criterion)"))
                .sorted(Comparator.comparing(Object::toString))
                .toList();
        if (keys.size() != 1 && !keys.contains("model")) {
            throw new OnwardException("expected a Torch7 network, but found a table with "
                    + (keys.isEmpty() ? "none" : "several: " + keys));
        }
        return (Lua.Table) Objects.requireNonNull(table.get(keys.size() == 1 ? keys.getFirst() : "model"));
    }
}
