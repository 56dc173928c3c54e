package dev.onward.formats.files;

import dev.onward.OnwardException;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Writes a file so that it is either whole or as it was, whatever fails and whoever else writes it. */
public final class AtomicFile {
    private static final Set<Path> UNFINISHED = ConcurrentHashMap.newKeySet();

    static {
        // Ctrl-C runs no finally block.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> UNFINISHED.forEach(AtomicFile::delete)));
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
            throw unwritable(file, e);
        }
    }

    /** Makes a new folder of files, which are named relative to it. It appears with all of them or not at all. */
    public static void saveFolder(Path folder, Map<String, byte[]> files) {
        if (Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
            throw new OnwardException(folder + ": expected the name of a new folder, but it exists");
        }
        try {
            replace(folder, partial -> {
                Files.createDirectory(partial);
                for (Map.Entry<String, byte[]> file : files.entrySet()) {
                    Path path = partial.resolve(file.getKey());
                    Files.createDirectories(Objects.requireNonNull(path.getParent()));
                    writeDurably(path, out -> out.write(file.getValue()));
                }
            });
        } catch (IOException e) {
            throw unwritable(folder, e);
        }
    }

    private static OnwardException unwritable(Path file, IOException cause) {
        String reason = switch (cause) {
            case NoSuchFileException _ -> "there is no such folder";
            case AccessDeniedException _ -> "permission denied";
            default -> String.valueOf(cause.getMessage());
        };
        return new OnwardException(file + ": cannot be written: " + reason, cause);
    }

    public static void write(Path file, Content content) throws IOException {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            // A pipe or a device must not be replaced.
            write(file, StandardOpenOption.WRITE, content);
            return;
        }
        Path target = Files.exists(file) ? file.toRealPath() : file;
        replace(target, partial -> {
            Files.createFile(partial);
            // What was private stays so, and from before it has any content.
            if (Files.exists(target) && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
                Set<PosixFilePermission> permissions = new HashSet<>(Files.getPosixFilePermissions(target));
                permissions.add(PosixFilePermission.OWNER_WRITE);
                Files.setPosixFilePermissions(partial, permissions);
            }
            writeDurably(partial, content);
        });
    }

    private interface Maker {
        void make(Path partial) throws IOException;
    }

    private static void replace(Path target, Maker maker) throws IOException {
        Path partial = target.resolveSibling("." + UUID.randomUUID() + ".partial");
        UNFINISHED.add(partial);
        try {
            maker.make(partial);
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            delete(partial);
            UNFINISHED.remove(partial);
        }
    }

    private static void delete(Path partial) {
        File[] children = partial.toFile().listFiles();
        if (children != null) {
            Arrays.stream(children).forEach(child -> delete(child.toPath()));
        }
        var _ = partial.toFile().delete();
    }

    /** After a power cut, a rename may have reached the disk though the content has not. */
    private static void writeDurably(Path file, Content content) throws IOException {
        write(file, StandardOpenOption.CREATE, content);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.force(false);
        }
    }

    private static void write(Path file, StandardOpenOption option, Content content) throws IOException {
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file, option))) {
            content.writeTo(out);
        }
    }
}
