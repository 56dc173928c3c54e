package dev.onward.cli;

import dev.onward.OnwardException;
import dev.onward.formats.files.AtomicFile;
import dev.onward.source.ModelFiles;
import dev.onward.vision.Drawing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The images that a command names, and where the drawing of each goes. */
final class ImageFiles {
    private static final Set<String> READ =
            Set.of("jpg", "jpeg", "jfif", "png", "webp", "bmp", "tif", "tiff", "gif", "pbm", "pgm", "ppm", "pnm");
    private static final Set<String> WRITTEN = Set.of("png", "jpg", "jpeg");

    private final List<Path> files = new ArrayList<>();
    private final Map<Path, Path> drawings = new HashMap<>();

    /** @param draw a picture for the only image, or a folder */
    ImageFiles(List<Path> paths, @Nullable Path draw, Function<String, RuntimeException> wrongCall) {
        Set<Path> taken = new HashSet<>();
        for (Path path : paths) {
            boolean folder = Files.isDirectory(path);
            for (Path file : folder ? list(path, draw) : List.of(path)) {
                files.add(file);
                if (draw != null && !drawings.containsKey(file)) {
                    Path target =
                            target(draw, folder ? path.relativize(file) : Objects.requireNonNull(file.getFileName()));
                    if (!taken.add(target)) {
                        throw wrongCall.apply("two images would be drawn to " + target
                                + "; give --draw a folder, and the images different names");
                    }
                    drawings.put(file, target);
                }
            }
        }
        Set<Path> sources = files.stream().map(ImageFiles::real).collect(Collectors.toSet());
        taken.stream()
                .filter(target -> sources.contains(real(target)))
                .findFirst()
                .ifPresent(target -> {
                    throw wrongCall.apply("--draw would overwrite the image " + target);
                });
    }

    private static Path real(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException _) {
            return path.toAbsolutePath().normalize();
        }
    }

    private static Path target(Path draw, Path name) {
        if (WRITTEN.contains(extension(draw)) && !Files.isDirectory(draw)) {
            return draw;
        }
        return WRITTEN.contains(extension(name)) ? draw.resolve(name) : draw.resolve(name + ".png");
    }

    /** The images of a folder and of those inside it, by name, without hidden files and earlier drawings. */
    private static List<Path> list(Path folder, @Nullable Path draw) {
        Path start = real(folder);
        Path skipped = draw == null || start.startsWith(real(draw)) ? null : real(draw);
        try (Stream<Path> entries = Files.walk(start)) {
            List<Path> found = entries.filter(file -> READ.contains(extension(file)) && !Files.isDirectory(file))
                    .filter(file -> !String.valueOf(file.getFileName()).startsWith(".")
                            && (skipped == null || !file.startsWith(skipped)))
                    .map(file -> folder.resolve(start.relativize(file)))
                    .sorted()
                    .toList();
            if (found.isEmpty()) {
                throw new OnwardException(folder + ": expected images in the folder, but found none");
            }
            return found;
        } catch (IOException e) {
            throw ModelFiles.unreadable(folder, e);
        } catch (UncheckedIOException e) {
            throw new OnwardException(
                    folder + ": cannot list "
                            + Objects.requireNonNull(e.getCause()).getMessage(),
                    e);
        }
    }

    private static String extension(Path file) {
        String name = String.valueOf(file.getFileName());
        return name.contains(".") ? name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT) : "";
    }

    List<Path> all() {
        return files;
    }

    /** Saves the drawing of an image, if drawings are wanted. */
    void save(Path file, Supplier<Drawing> drawing) {
        Path target = drawings.get(file);
        if (target != null) {
            byte[] picture = drawing.get().encode(extension(target));
            try {
                Files.createDirectories(
                        Objects.requireNonNull(target.toAbsolutePath().getParent()));
                AtomicFile.write(target, out -> out.write(picture));
            } catch (IOException e) {
                throw new OnwardException(target + ": cannot be written: " + e.getMessage(), e);
            }
        }
    }
}
