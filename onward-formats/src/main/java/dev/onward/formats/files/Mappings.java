package dev.onward.formats.files;

import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.source.ModelFiles;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** Files that are mapped into memory until this is closed. */
public final class Mappings implements AutoCloseable {
    private final Arena arena = Arena.ofShared();

    /** Reads a model, which keeps its files mapped until it is closed. */
    public static SourceModel open(Function<Mappings, SourceModel> reader) {
        Mappings files = new Mappings();
        try {
            return new Owner(reader.apply(files), files);
        } catch (RuntimeException e) {
            files.close();
            throw e;
        }
    }

    /** Puts a file's name in front of any error. */
    public static <T> T naming(Path file, Supplier<T> work) {
        try {
            return work.get();
        } catch (OnwardException e) {
            throw new OnwardException(file + ": " + e.getMessage(), e);
        }
    }

    public MemorySegment map(Path file) {
        try (FileChannel channel = FileChannel.open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    /** Parses a file, and puts its name in front of any error. */
    public <T> T parse(Path file, Function<MemorySegment, T> reader) {
        MemorySegment bytes = map(file);
        return naming(file, () -> reader.apply(bytes));
    }

    @Override
    public void close() {
        arena.close();
    }

    private record Owner(SourceModel model, Mappings files) implements SourceModel {
        @Override
        public List<Port> inputs() {
            return model.inputs();
        }

        @Override
        public List<Port> outputs() {
            return model.outputs();
        }

        @Override
        public Map<String, String> metadata() {
            return model.metadata();
        }

        @Override
        public List<Val> build(GraphBuilder g, List<Val> inputs) {
            return model.build(g, inputs);
        }

        @Override
        public void close() {
            files.close();
        }
    }
}
