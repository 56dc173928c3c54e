package dev.onward.source;

import dev.onward.Limits;
import dev.onward.OnwardException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.Collectors;

/** Opens a model file in whichever format its content shows. */
public final class ModelFiles {
    private static final int START_BYTES = 4096;

    private ModelFiles() {}

    public static Source open(Path file) {
        return open(file, Limits.DEFAULT);
    }

    public static Source open(Path file, Limits limits) {
        return format(file).open(file, limits);
    }

    public static ModelFormat format(Path file) {
        byte[] start = start(file);
        List<ModelFormat> formats = ServiceLoader.load(ModelFormat.class, ModelFiles.class.getClassLoader()).stream()
                .map(ServiceLoader.Provider::get)
                .toList();
        if (formats.isEmpty()) {
            throw new OnwardException("reading a model needs onward-formats on the class path");
        }
        for (ModelFormat format : formats) {
            if (start.length > 0 && format.recognises(start)) {
                return format;
            }
        }
        String names = formats.stream().map(ModelFormat::name).collect(Collectors.joining(", "));
        throw new OnwardException(file + ": expected a model (" + names + "), but found " + describe(start));
    }

    public static long size(Path file) {
        try {
            return Files.size(file);
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    private static byte[] start(Path file) {
        if (Files.isDirectory(file)) {
            throw new OnwardException(file + ": expected a model file, but found a folder");
        }
        try (InputStream in = Files.newInputStream(file)) {
            return in.readNBytes(START_BYTES);
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    /** The error for any file that cannot be read. */
    public static OnwardException unreadable(Path file, IOException cause) {
        String reason = switch (cause) {
            case NoSuchFileException _ -> "there is no such file";
            case AccessDeniedException _ -> "permission denied";
            default -> "cannot be read: " + cause.getMessage();
        };
        return new OnwardException(file + ": " + reason, cause);
    }

    private static String describe(byte[] start) {
        String text = new String(start, StandardCharsets.ISO_8859_1);
        if (text.isEmpty()) {
            return "an empty file";
        }
        if (text.startsWith("version https://git-lfs")) {
            return "a Git LFS pointer; fetch the file itself with 'git lfs pull'";
        }
        if (text.stripLeading().regionMatches(true, 0, "<!doctype html", 0, 14)) {
            return "a web page; download the raw file instead";
        }
        return text.startsWith("PK")
                ? "a zip archive"
                : "a file that starts with the bytes "
                        + HexFormat.ofDelimiter(" ").formatHex(start, 0, Math.min(8, start.length));
    }
}
