package dev.onward.cuda.compile;

import dev.onward.OnwardException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Compiled kernels on disk, in a folder private to the user. An entry is a digest of its key and image, then the
 * image. It appears whole or not at all, and one that is damaged is compiled again.
 */
public final class KernelCache {
    private static final long DEFAULT_LIMIT = 512L << 20;
    private static final int DIGEST_BYTES = 32;
    private static final String SUFFIX = ".kernel";

    private final Path folder;
    private final long limit;
    /** Starts full, so that each process that adds an entry looks at the size once. */
    private long writtenSincePruning;

    public KernelCache(Path folder, long limit) {
        this.folder = folder;
        this.limit = limit;
        this.writtenSincePruning = limit;
    }

    /** The cache in ONWARD_CACHE, or else in the user's cache folder. */
    public static KernelCache ofUser() {
        String own = System.getenv("ONWARD_CACHE");
        String general = System.getenv()
                .getOrDefault(
                        "XDG_CACHE_HOME",
                        Path.of(System.getProperty("user.home"), ".cache").toString());
        return new KernelCache(
                (own != null ? Path.of(own) : Path.of(general, "onward")).resolve("kernels"), DEFAULT_LIMIT);
    }

    /** The image for a key, which holds everything that the image depends on. */
    public byte[] get(String key, Supplier<byte[]> compile) {
        byte[] image = find(key);
        if (image == null) {
            image = compile.get();
            try {
                put(key, image);
            } catch (OnwardException e) {
                LoggerFactory.getLogger(KernelCache.class).debug("A kernel was not cached", e);
            }
        }
        return image;
    }

    /** What is kept for a key, or null. */
    public byte @Nullable [] find(String key) {
        byte[] identity = digest(key.getBytes(StandardCharsets.UTF_8));
        return read(file(identity), identity);
    }

    public void put(String key, byte[] image) {
        byte[] identity = digest(key.getBytes(StandardCharsets.UTF_8));
        try {
            write(file(identity), digest(identity, image), image);
        } catch (IOException e) {
            throw new OnwardException("cannot write to the kernel cache " + folder + ": " + e, e);
        }
    }

    private Path file(byte[] identity) {
        return folder.resolve(HexFormat.of().formatHex(identity) + SUFFIX);
    }

    private static byte @Nullable [] read(Path file, byte[] identity) {
        try {
            byte[] entry = Files.readAllBytes(file);
            if (entry.length <= DIGEST_BYTES) {
                return null;
            }
            byte[] image = Arrays.copyOfRange(entry, DIGEST_BYTES, entry.length);
            // The time of last use decides what is pruned, and a read-only cache is still worth reading.
            var _ = file.toFile().setLastModified(System.currentTimeMillis());
            return Arrays.equals(Arrays.copyOf(entry, DIGEST_BYTES), digest(identity, image)) ? image : null;
        } catch (IOException _) {
            return null;
        }
    }

    private synchronized void write(Path file, byte[] digest, byte[] image) throws IOException {
        if (folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } else {
            Files.createDirectories(folder);
        }
        Path partial = Files.createTempFile(folder, "partial", SUFFIX);
        try {
            Files.write(partial, digest);
            Files.write(partial, image, StandardOpenOption.APPEND);
            Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
        writtenSincePruning += image.length;
        if (writtenSincePruning > limit / 8) {
            writtenSincePruning = 0;
            prune();
        }
    }

    private void prune() throws IOException {
        record Entry(Path file, long used, long bytes) {}
        List<Entry> entries;
        try (Stream<Path> files = Files.list(folder)) {
            entries = files.filter(file -> file.toString().endsWith(SUFFIX))
                    .map(file -> new Entry(
                            file, file.toFile().lastModified(), file.toFile().length()))
                    .sorted(Comparator.comparingLong(Entry::used).reversed())
                    .toList();
        }
        long total = 0;
        for (Entry entry : entries) {
            total += entry.bytes;
            if (total > limit) {
                Files.deleteIfExists(entry.file);
            }
        }
    }

    private static byte[] digest(byte[]... parts) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            Arrays.stream(parts).forEach(digest::update);
            return digest.digest();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
