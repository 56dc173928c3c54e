package dev.onward.formats.mxnet;

import dev.onward.Limits;
import dev.onward.Tensor;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Pairing;
import dev.onward.source.ModelFormat;
import dev.onward.source.SourceModel;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Map;

/** MXNet's {@code -symbol.json} with its {@code .params}. Either file may be given. */
public final class MxnetFormat implements ModelFormat {
    private static final Pairing PAIRING = new Pairing(
            new Pairing.Half("the graph (NAME-symbol.json)", SymbolFile::recognises),
            new Pairing.Half("the weights (NAME-0000.params)", ArrayFile::recognises),
            "([-_.]symbol)?\\.json$|([-_]\\d+)?\\.params$");

    @Override
    public String name() {
        return "MXNet";
    }

    @Override
    public boolean recognises(byte[] start) {
        MemorySegment bytes = MemorySegment.ofArray(start);
        return SymbolFile.recognises(bytes) || ArrayFile.recognises(bytes);
    }

    @Override
    public SourceModel open(Path file, Limits limits) {
        Pairing.Pair pair = PAIRING.of(file);
        SymbolFile symbol = SymbolFile.read(pair.graph(), limits);
        return Mappings.open(files -> {
            Map<String, Tensor> arrays =
                    files.parse(pair.weights(), ArrayFile::read).byName();
            return Mappings.naming(pair.graph(), () -> new MxnetModel(symbol, arrays));
        });
    }
}
