package dev.onward.cuda.compile;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.WARNING;

import dev.onward.OnwardException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compiled kernels on disk, in a folder private to the user. An entry is a digest of its key and image, then the
 * image. It appears whole or not at all, and one that is damaged is compiled again.
 */
public final class KernelCache {
    private static final long DEFAULT_LIMIT = 512L << 20;
    private static final int DIGEST_BYTES = 32;
    private static final String SUFFIX = ".kernel";
    private static final String PARTIAL = ".partial";

    /** A partial file of this age is what a killed process left. */
    private static final long ABANDONED_MILLIS = TimeUnit.HOURS.toMillis(1);

    /** On Linux this belongs to the user, who in a container may have no name to look up. */
    private static final Path THIS_PROCESS = Path.of("/proc/self");

    private final Path folder;
    private final long limit;
    private final AtomicBoolean hasFailed = new AtomicBoolean();
    /** Starts full, so that each process that adds an entry looks at the size once. */
    private long writtenSincePruning;

    public KernelCache(Path folder, long limit) {
        this.folder = folder;
        this.limit = limit;
        this.writtenSincePruning = limit;
    }

    /** The cache in ONWARD_CACHE, or else in the user's cache folder. */
    public static KernelCache ofUser() {
        Path base = variable("ONWARD_CACHE")
                .orElseGet(() -> variable("XDG_CACHE_HOME")
                        .orElse(Path.of(System.getProperty("user.home"), ".cache"))
                        .resolve("onward"));
        return new KernelCache(base.resolve("kernels"), DEFAULT_LIMIT);
    }

    private static Optional<Path> variable(String name) {
        return Optional.ofNullable(System.getenv(name))
                .filter(value -> !value.isEmpty())
                .map(Path::of);
    }

    /** The image for a key, which holds everything that the image depends on. */
    public byte[] get(String key, Supplier<byte[]> compile) {
        byte[] image = find(key);
        if (image == null) {
            image = compile.get();
            try {
                put(key, image);
            } catch (OnwardException e) {
                System.Logger.Level level = hasFailed.getAndSet(true) ? DEBUG : WARNING;
                System.getLogger(KernelCache.class.getName()).log(level, e::getMessage);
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

    private byte @Nullable [] read(Path file, byte[] identity) {
        try {
            if (!isPrivate() || Files.size(file) > limit) {
                return null;
            }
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

    /** Entries are code, so only this user and root may be able to put one there. */
    private boolean isPrivate() throws IOException {
        if (!Files.exists(THIS_PROCESS)) {
            return true;
        }
        Object owner = Files.getAttribute(folder, "unix:uid");
        return (owner.equals(0) || owner.equals(Files.getAttribute(THIS_PROCESS, "unix:uid")))
                && Collections.disjoint(
                        Files.getPosixFilePermissions(folder),
                        List.of(PosixFilePermission.GROUP_WRITE, PosixFilePermission.OTHERS_WRITE));
    }

    private synchronized void write(Path file, byte[] digest, byte[] image) throws IOException {
        if (folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } else {
            Files.createDirectories(folder);
        }
        if (!isPrivate()) {
            throw new IOException("other users may write to it");
        }
        Path partial = Files.createTempFile(folder, null, PARTIAL);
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
            entries = files.map(file -> new Entry(
                            file, file.toFile().lastModified(), file.toFile().length()))
                    .sorted(Comparator.comparingLong(Entry::used).reversed())
                    .toList();
        }
        long total = 0;
        for (Entry entry : entries) {
            boolean whole = entry.file.toString().endsWith(SUFFIX);
            boolean abandoned = entry.file.toString().endsWith(PARTIAL)
                    && System.currentTimeMillis() - entry.used > ABANDONED_MILLIS;
            total += whole ? entry.bytes : 0;
            if (abandoned || (whole && total > limit)) {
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
