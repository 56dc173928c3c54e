package dev.onward.formats.onnx;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Message;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** Maps a file and the external data beside it. */
final class MappedFiles {
    final Limits limits;
    private final Path main;
    private final Mappings files;
    private final Map<String, MemorySegment> external = new HashMap<>();

    MappedFiles(Path main, Mappings files, Limits limits) {
        this.limits = limits;
        this.main = main;
        this.files = files;
    }

    /** Parses the main file, and puts its name in front of any error. */
    <T> T parse(Function<Message, T> reader) {
        return files.parse(main, bytes -> reader.apply(new Message(bytes, limits)));
    }

    /** The bytes that a tensor's {@code external_data} entries point at. */
    MemorySegment external(Map<String, String> entries, long expectedLength) {
        String location = entries.getOrDefault("location", "");
        MemorySegment file = external.computeIfAbsent(location, _ -> files.map(resolve(location)));
        long offset = number(entries, "offset", 0);
        long length = number(entries, "length", expectedLength);
        if (offset < 0 || length < 0 || length > file.byteSize() - offset) {
            throw new OnwardException("expected " + length + " bytes at offset " + offset + " of '" + location
                    + "', but the file has " + file.byteSize());
        }
        return file.asSlice(offset, length);
    }

    private static long number(Map<String, String> entries, String key, long absent) {
        try {
            return entries.containsKey(key) ? Long.parseLong(entries.get(key)) : absent;
        } catch (NumberFormatException e) {
            throw new OnwardException("expected a number as the " + key + ", but found '" + entries.get(key) + "'", e);
        }
    }

    /**
     * A link may lead only into the model's folder. If the model is itself a link, as in a download cache, the folder
     * that it leads to counts too.
     */
    private Path resolve(String location) {
        Path folder = Objects.requireNonNull(main.toAbsolutePath().getParent());
        Path file = folder;
        try {
            Path relative = Path.of(location).normalize();
            if (relative.getRoot() == null && !relative.startsWith("..")) {
                file = folder.resolve(relative);
                Path real = file.toRealPath();
                boolean inside = real.startsWith(folder.toRealPath())
                        || Objects.equals(real.getParent(), main.toRealPath().getParent());
                if (inside && Files.isRegularFile(real)) {
                    return real;
                }
            }
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        } catch (InvalidPathException e) {
            throw new OnwardException("expected the name of an external data file, but found an invalid path", e);
        }
        throw new OnwardException(
                "expected external data in a file inside the model's folder, but found '" + location + "'");
    }
}
