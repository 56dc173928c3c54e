package dev.onward.formats.npy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.AtomicFile;
import dev.onward.ir.Limit;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Reads and writes named arrays in NumPy's {@code .npz} format, which is a zip archive of {@link Npy} files. */
public final class Npz {
    private static final String SUFFIX = ".npy";

    /** Deflate can do no better. */
    private static final int MOST_GROWTH = 1032;

    /** An entry with more than this after its array fails its checksum. */
    private static final int MOST_PADDING = 1 << 16;

    private Npz() {}

    /** Whether a file that starts with these bytes is meant to be in this format. */
    public static boolean recognises(byte[] start) {
        return new String(start, ISO_8859_1).startsWith("PK");
    }

    /** The arrays by name, in the file's order. */
    public static SequencedMap<String, Tensor> read(Path file) {
        return read(file, Limits.DEFAULT);
    }

    public static SequencedMap<String, Tensor> read(Path file, Limits limits) {
        SequencedMap<String, Tensor> arrays = new LinkedHashMap<>();
        try (ZipFile zip = new ZipFile(file.toFile())) {
            Limit.NODES.require(limits, zip.size(), file, 1, "arrays");
            List<? extends ZipEntry> entries = Collections.list(zip.entries());
            requireSizes(entries, file, limits);
            for (ZipEntry entry : entries) {
                String name = entry.getName();
                String key = name.endsWith(SUFFIX) ? name.substring(0, name.length() - SUFFIX.length()) : name;
                try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
                    arrays.put(key, Npy.read(in, entry.getSize(), file + ", array '" + key + "'", limits));
                    in.readNBytes(MOST_PADDING);
                    if (in.getChecksum().getValue() != entry.getCrc()) {
                        throw new ZipException("wrong checksum of " + name);
                    }
                }
            }
        } catch (ZipException e) {
            throw new OnwardException(
                    file + ": expected an npz archive, but it is cut off or damaged (" + e.getMessage() + ")", e);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
        return arrays;
    }

    /** The directory's sizes are checked first, since they decide what is allocated. */
    private static void requireSizes(List<? extends ZipEntry> entries, Path file, Limits limits) throws IOException {
        long left = Files.size(file);
        long unpacked = 0;
        for (ZipEntry entry : entries) {
            long packed = entry.getCompressedSize();
            boolean stored = entry.getMethod() == ZipEntry.STORED;
            if (packed > left || entry.getSize() > packed * (stored ? 1 : MOST_GROWTH)) {
                throw new ZipException("wrong size of " + entry.getName());
            }
            left -= packed;
            unpacked += stored ? 0 : entry.getSize();
        }
        Limit.UNPACKED.require(limits, unpacked, file);
    }

    /** Writes the whole file or nothing, in the map's order and each tensor's {@linkplain Npy#storedType stored type}. */
    public static void write(Path file, Map<String, Tensor> arrays) {
        AtomicFile.save(file, out -> {
            try (ZipOutputStream zip = new ZipOutputStream(out)) {
                zip.setLevel(Deflater.NO_COMPRESSION);
                for (Map.Entry<String, Tensor> array : arrays.entrySet()) {
                    ZipEntry entry = new ZipEntry(array.getKey() + SUFFIX);
                    // Equal arrays give equal files.
                    entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
                    zip.putNextEntry(entry);
                    Npy.write(zip, array.getValue());
                }
            }
        });
    }
}
