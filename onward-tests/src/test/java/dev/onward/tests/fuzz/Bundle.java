package dev.onward.tests.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/**
 * Several files as one input of the fuzzer: names and {@linkplain Notation spellings} in turn. {@code FILE!ENTRY} is an
 * entry of a zip archive, which is packed after the edits, so that they do not end at its checksums.
 */
final class Bundle {
    private static final Pattern NAME = Pattern.compile("\\w[\\w.]{0,40}(![ -~]{1,200})?");
    private static final Pattern PROTOBUF = Pattern.compile(".*\\.(onnx|pb)");
    private static final Pattern NEVER_READ = Pattern.compile(".*(debug_pkl|traced_inputs.*|serialization_id)");

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    Bundle add(String name, byte[] content) {
        bytes.writeBytes(name.getBytes(ISO_8859_1));
        bytes.write(Notation.SEPARATOR);
        bytes.writeBytes(Notation.spell(content, PROTOBUF.matcher(name).matches()));
        bytes.write(Notation.SEPARATOR);
        return this;
    }

    Bundle addEntries(String name, Path archive) throws IOException {
        try (ZipFile zip = new ZipFile(archive.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                if (!NEVER_READ.matcher(entry.getName()).matches()) {
                    add(name + "!" + entry.getName(), zip.getInputStream(entry).readAllBytes());
                }
            }
        }
        return this;
    }

    byte[] toBytes() {
        return bytes.toByteArray();
    }

    /** Writes the files of any bytes to a folder, and returns them in order. Those with odd names are left out. */
    static List<Path> unpack(byte[] bundle, Path folder) throws IOException {
        Map<String, Map<String, byte[]>> files = new LinkedHashMap<>();
        List<byte[]> parts = split(bundle);
        for (int i = 0; i + 1 < parts.size(); i += 2) {
            String name = new String(parts.get(i), ISO_8859_1);
            if (NAME.matcher(name).matches()) {
                String[] path = name.split("!", 2);
                files.computeIfAbsent(path[0], _ -> new LinkedHashMap<>())
                        .put(path.length == 1 ? "" : path[1], Notation.expand(parts.get(i + 1)));
            }
        }
        List<Path> written = new ArrayList<>();
        for (var file : files.entrySet()) {
            byte[] plain = file.getValue().get("");
            written.add(Files.write(folder.resolve(file.getKey()), plain != null ? plain : zip(file.getValue())));
        }
        return written;
    }

    private static List<byte[]> split(byte[] bundle) {
        List<byte[]> parts = new ArrayList<>();
        for (int start = 0, at = 0; at <= bundle.length; at++) {
            if (at == bundle.length || bundle[at] == Notation.SEPARATOR) {
                parts.add(Arrays.copyOfRange(bundle, start, at));
                start = at + 1;
            }
        }
        return parts;
    }

    private static byte[] zip(Map<String, byte[]> entries) throws IOException {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(archive)) {
            for (var named : entries.entrySet()) {
                CRC32 checksum = new CRC32();
                checksum.update(named.getValue());
                ZipEntry entry = new ZipEntry(named.getKey());
                entry.setMethod(ZipEntry.STORED);
                entry.setSize(named.getValue().length);
                entry.setCrc(checksum.getValue());
                zip.putNextEntry(entry);
                zip.write(named.getValue());
            }
        }
        return archive.toByteArray();
    }
}
