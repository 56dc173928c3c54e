package dev.onward.formats.onnx;

import dev.onward.Limits;
import dev.onward.Port;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Message;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.source.Contents;
import dev.onward.source.Excerpt;
import dev.onward.source.ModelFormat;
import dev.onward.source.SourceModel;
import dev.onward.source.Unsupported;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** ONNX models, with their weights inside or in files beside them. */
public final class OnnxFormat implements ModelFormat {
    /** The tag of {@code ir_version}, which is required and has the lowest field number, so writers put it first. */
    private static final byte FIRST_TAG = 0x08;

    @Override
    public String name() {
        return "ONNX";
    }

    @Override
    public boolean recognises(byte[] start) {
        return start[0] == FIRST_TAG;
    }

    @Override
    public SourceModel open(Path file, Limits limits) {
        return Mappings.open(mappings -> parse(file, mappings, limits, (_, model) -> {
            Source source = new Source(model, limits);
            Contents contents = new Contents();
            source.count(contents);
            if (!contents.unsupported().isEmpty()) {
                throw new Unsupported("operators", contents, source.methods());
            }
            return source;
        }));
    }

    @Override
    public void saveCase(Path file, Limits limits, Excerpt excerpt, Path folder) {
        Mappings.read(mappings -> {
            parse(file, mappings, limits, CaseWriter::new).save(excerpt, folder);
            return folder;
        });
    }

    private static <T> T parse(Path file, Mappings mappings, Limits limits, BiFunction<Message, OnnxModel, T> use) {
        MappedFiles files = new MappedFiles(file, mappings, limits);
        return files.parse(
                message -> use.apply(message, new ModelReader(new TensorReader(files), limits).model(message)));
    }

    private record Source(OnnxModel model, Limits limits) implements SourceModel {
        @Override
        public void count(Contents contents) {
            Survey.count(model, limits, contents);
        }

        @Override
        public List<Port> inputs() {
            return model.main().graph().parameters();
        }

        @Override
        public List<Port> outputs() {
            return model.main().graph().outputs();
        }

        @Override
        public Map<String, String> metadata() {
            return model.metadata();
        }

        @Override
        public List<Val> build(GraphBuilder g, List<Val> inputs) {
            return new Importer(model, model.main(), null).build(g, model.main().graph(), inputs);
        }
    }
}
