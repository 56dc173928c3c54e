package dev.onward.formats.files;

import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.source.Contents;
import dev.onward.source.ModelFiles;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Files that are mapped into memory until this is closed. */
public final class Mappings implements AutoCloseable {
    /** What shows that a file was written to. The key tells a file from another that took its name. */
    private record Version(@Nullable Object key, long size, FileTime modified) {
        static Version of(Path file) throws IOException {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return new Version(attributes.fileKey(), attributes.size(), attributes.lastModifiedTime());
        }
    }

    private final Arena arena = Arena.ofShared();
    private final Map<Path, Version> versions = new ConcurrentHashMap<>();

    private Mappings() {}

    /** Reads a model, which keeps its files mapped until it is closed. */
    public static SourceModel open(Function<Mappings, SourceModel> reader) {
        return keep(files -> new Owner(reader.apply(files), files));
    }

    /** Reads something that takes over closing the files. */
    public static <T> T keep(Function<Mappings, T> reader) {
        Mappings files = new Mappings();
        try {
            return files.reading(() -> reader.apply(files));
        } catch (RuntimeException | Error e) {
            files.close();
            throw e;
        }
    }

    /** Reads something that has no more need of the files. */
    public static <T> T read(Function<Mappings, T> reader) {
        try (Mappings files = new Mappings()) {
            return files.reading(() -> reader.apply(files));
        }
    }

    /** Reading past the end of a file that was cut short is an {@link InternalError}. */
    private <T> T reading(Supplier<T> work) {
        try {
            return work.get();
        } finally {
            requireUnchanged();
        }
    }

    /** A file that was deleted or replaced as a whole stays as it was for those who have mapped it. */
    public void requireUnchanged() {
        versions.forEach((file, mapped) -> {
            Version now;
            try {
                now = Version.of(file);
            } catch (IOException _) {
                return;
            }
            if (Objects.equals(now.key, mapped.key) && !now.equals(mapped)) {
                throw new OnwardException(file + ": the file was changed while it was in use; load it again");
            }
        });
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
            Path real = file.toRealPath();
            versions.putIfAbsent(real, Version.of(real));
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
        public void count(Contents contents) {
            model.count(contents);
        }

        @Override
        public void requireUnchanged() {
            files.requireUnchanged();
        }

        @Override
        public void close() {
            files.close();
        }
    }
}
