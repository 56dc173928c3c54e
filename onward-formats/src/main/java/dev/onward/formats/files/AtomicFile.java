package dev.onward.formats.files;

import dev.onward.OnwardException;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Writes a file so that it is either whole or as it was, whatever fails and whoever else writes it. */
public final class AtomicFile {
    private static final Set<Path> UNFINISHED = ConcurrentHashMap.newKeySet();

    static {
        // Ctrl-C runs no finally block.
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> UNFINISHED.forEach(file -> file.toFile().delete())));
    }

    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    private AtomicFile() {}

    /** As {@link #write(Path, Content)}, with a failure that is fit to show. */
    public static void save(Path file, Content content) {
        try {
            write(file, content);
        } catch (IOException e) {
            String reason = switch (e) {
                case NoSuchFileException _ -> "there is no such folder";
                case AccessDeniedException _ -> "permission denied";
                default -> String.valueOf(e.getMessage());
            };
            throw new OnwardException(file + ": cannot be written: " + reason, e);
        }
    }

    public static void write(Path file, Content content) throws IOException {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            // A pipe or a device must not be replaced.
            write(file, StandardOpenOption.WRITE, content);
            return;
        }
        Path target = Files.exists(file) ? file.toRealPath() : file;
        Path partial = target.resolveSibling("." + UUID.randomUUID() + ".partial");
        UNFINISHED.add(partial);
        try {
            write(partial, StandardOpenOption.CREATE_NEW, content);
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
            UNFINISHED.remove(partial);
        }
    }

    private static void write(Path file, StandardOpenOption option, Content content) throws IOException {
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file, option))) {
            content.writeTo(out);
        }
    }
}
