package dev.onward.formats.torch.archive;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/** A zip archive with one top folder, read through its central directory. Stored entries are not copied. */
public final class Zip {
    private static final int END = 0x06054b50;
    private static final int END_64 = 0x06064b50;
    private static final int LOCATOR_64 = 0x07064b50;
    private static final int DIRECTORY_ENTRY = 0x02014b50;
    private static final int LOCAL_HEADER = 0x04034b50;
    private static final int END_BYTES = 22;
    private static final long IN_EXTRA_FIELD = 0xffffffffL;
    private static final int STORED = 0;
    private static final int DEFLATED = 8;
    private static final int MOST_ENTRIES = 1 << 20;
    private static final long LARGEST_TEXT = 1 << 28;

    /** All entries together may inflate to this much, or to {@link #MOST_GROWTH} times the archive. */
    private static final long FREE_INFLATION = 1 << 26;

    private static final long MOST_GROWTH = 32;

    private record Entry(int method, long header, long packedSize, long size) {}

    private final MemorySegment file;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private final Map<String, MemorySegment> inflated = new HashMap<>();
    private final Limits limits;

    /** The archive that holds this one, or else this one. It keeps the count for all. */
    private final Zip outermost;

    private long inflatedBytes;

    public Zip(MemorySegment file, Limits limits) {
        this(file, limits, null);
    }

    private Zip(MemorySegment file, Limits limits, @Nullable Zip outer) {
        this.file = file;
        this.limits = limits;
        this.outermost = outer == null ? this : outer.outermost;
        try {
            readDirectory();
        } catch (IndexOutOfBoundsException e) {
            throw damaged("its directory points outside the file");
        }
    }

    private static OnwardException damaged(String problem) {
        return new OnwardException("the zip archive is cut off or damaged: " + problem);
    }

    private int u16(long at) {
        return Short.toUnsignedInt(file.get(ValueLayout.JAVA_SHORT_UNALIGNED, at));
    }

    private long u32(long at) {
        return Integer.toUnsignedLong(file.get(ValueLayout.JAVA_INT_UNALIGNED, at));
    }

    private long u64(long at) {
        return file.get(ValueLayout.JAVA_LONG_UNALIGNED, at);
    }

    private void readDirectory() {
        long end = findEnd();
        long count = u16(end + 10);
        long at = u32(end + 16);
        if (end >= 20 && u32(end - 20) == LOCATOR_64 && u32(u64(end - 12)) == END_64) {
            count = u64(u64(end - 12) + 32);
            at = u64(u64(end - 12) + 48);
        }
        if (count < 0 || count > MOST_ENTRIES) {
            throw new OnwardException(
                    "expected at most " + MOST_ENTRIES + " entries in the archive, but found " + count);
        }
        Map<String, Entry> found = new LinkedHashMap<>();
        for (long i = 0; i < count; i++) {
            if (u32(at) != DIRECTORY_ENTRY) {
                throw damaged("its directory has no entry " + i);
            }
            long extra = at + 46 + u16(at + 28);
            found.put(text(file.asSlice(at + 46, u16(at + 28))), entry(at, extra, extra + u16(at + 30)));
            at = extra + u16(at + 30) + u16(at + 32);
        }
        String first = found.keySet().stream().findFirst().orElse("");
        String top = first.substring(0, first.indexOf('/') + 1);
        found.forEach((name, entry) -> entries.put(name.startsWith(top) ? name.substring(top.length()) : name, entry));
    }

    /** The end record is followed by a comment of at most 65,535 bytes. */
    private long findEnd() {
        long last = file.byteSize() - END_BYTES;
        for (long at = last; at >= Math.max(0, last - 0xffff); at--) {
            if (u32(at) == END && at + u16(at + 20) <= last) {
                return at;
            }
        }
        throw damaged("it has no directory");
    }

    private Entry entry(long at, long extra, long extraEnd) {
        long[] fields = {u32(at + 24), u32(at + 20), u32(at + 42)};
        for (long field = extra; field + 4 <= extraEnd; field += 4 + u16(field + 2)) {
            long wide = field + 4;
            for (int i = 0; i < fields.length && u16(field) == 1; i++) {
                if (fields[i] == IN_EXTRA_FIELD) {
                    fields[i] = u64(wide);
                    wide += Long.BYTES;
                }
            }
        }
        return new Entry(u16(at + 10), fields[2], fields[1], fields[0]);
    }

    public Limits limits() {
        return limits;
    }

    /** An entry that is an archive itself. */
    public Zip nested(String name) {
        return new Zip(bytes(name), limits, this);
    }

    /** The entries' names, without the top folder. */
    public Set<String> names() {
        return entries.keySet();
    }

    public boolean has(String name) {
        return entries.containsKey(name);
    }

    public MemorySegment bytes(String name) {
        Entry entry = entries.get(name);
        if (entry == null) {
            throw new OnwardException("the archive has no entry '" + name + "'");
        }
        MemorySegment packed = packed(name, entry);
        return switch (entry.method) {
            case STORED -> packed;
            case DEFLATED -> inflated.computeIfAbsent(name, _ -> inflate(name, packed, entry.size));
            default ->
                throw new OnwardException(
                        "expected '" + name + "' to be stored or deflated, but found the method " + entry.method);
        };
    }

    private MemorySegment packed(String name, Entry entry) {
        try {
            if (u32(entry.header) != LOCAL_HEADER) {
                throw damaged("'" + name + "' has no header");
            }
            return file.asSlice(entry.header + 30 + u16(entry.header + 26) + u16(entry.header + 28), entry.packedSize);
        } catch (IndexOutOfBoundsException e) {
            throw damaged("'" + name + "' lies outside the file");
        }
    }

    public String text(String name) {
        MemorySegment bytes = bytes(name);
        if (bytes.byteSize() > LARGEST_TEXT) {
            throw new OnwardException("'" + name + "' is past the limit of " + LARGEST_TEXT + " bytes of text");
        }
        return text(bytes);
    }

    /** The entries of a folder, by their names in it. */
    public Map<String, String> texts(String folder) {
        List<String> names =
                names().stream().filter(name -> name.startsWith(folder)).toList();
        // Entries may overlap, so their sum can be far larger than the file.
        long size = names.stream().mapToLong(name -> bytes(name).byteSize()).sum();
        if (size > LARGEST_TEXT) {
            throw new OnwardException("'" + folder + "' is past the limit of " + LARGEST_TEXT + " bytes of text");
        }
        return names.stream().collect(Collectors.toMap(name -> name.substring(folder.length()), this::text));
    }

    private static String text(MemorySegment bytes) {
        return new String(bytes.toArray(ValueLayout.JAVA_BYTE), StandardCharsets.UTF_8);
    }

    private MemorySegment inflate(String name, MemorySegment packed, long size) {
        long limit = Math.max(FREE_INFLATION, MOST_GROWTH * outermost.file.byteSize());
        if (size < 0
                || size > Math.min(limit - outermost.inflatedBytes, Sizes.LIMIT)
                || packed.byteSize() > Sizes.LIMIT) {
            throw new OnwardException(
                    "'" + name + "' inflates to " + size + " bytes, which is past the limit for this archive");
        }
        Limit.UNPACKED.require(limits, outermost.inflatedBytes + size, "the archive, with '" + name + "',");
        outermost.inflatedBytes += size;
        byte[] bytes = new byte[(int) size];
        try (Inflater inflater = new Inflater(true)) {
            inflater.setInput(packed.toArray(ValueLayout.JAVA_BYTE));
            for (int done = 0; done < size; ) {
                int more = inflater.inflate(bytes, done, bytes.length - done);
                if (more == 0) {
                    throw damaged("'" + name + "' is shorter than it claims");
                }
                done += more;
            }
        } catch (DataFormatException e) {
            throw damaged("'" + name + "' cannot be inflated");
        }
        return MemorySegment.ofArray(bytes);
    }
}
