package dev.onward.formats.files;

import dev.onward.OnwardException;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds both files of a model that is kept as a graph and its weights. Content tells which is which, and names choose
 * among the files of several models.
 *
 * @param affixes a regular expression for the parts of a file's name that differ within a pair
 */
public record Pairing(Half graph, Half weights, String affixes) {
    /** One of the two kinds of file, with a test of a file's content. */
    public record Half(String description, Predicate<MemorySegment> recognises) {
        private boolean is(Path file) {
            return Files.isRegularFile(file)
                    && Files.isReadable(file)
                    && Mappings.read(files -> recognises.test(files.map(file)));
        }
    }

    public record Pair(Path graph, Path weights) {}

    /** The pair to which a file of either kind belongs. */
    public Pair of(Path file) {
        return weights.is(file)
                ? new Pair(other(file, weights, graph), file)
                : new Pair(file, other(file, graph, weights));
    }

    private Path other(Path file, Half own, Half wanted) {
        List<Path> beside = beside(file);
        List<Path> found = beside.stream()
                .filter(other -> stem(other).equals(stem(file)) && wanted.is(other))
                .toList();
        if (found.isEmpty()) {
            Set<String> taken = beside.stream().filter(own::is).map(this::stem).collect(Collectors.toSet());
            found = beside.stream()
                    .filter(other -> !taken.contains(stem(other)) && wanted.is(other))
                    .toList();
        }
        if (found.size() == 1) {
            return found.getFirst();
        }
        throw new OnwardException(file + ": expected " + wanted.description + " beside it, but found "
                + (found.isEmpty()
                        ? "none"
                        : "several: " + found.stream().map(Path::getFileName).toList()
                                + "; load the one that you mean"));
    }

    private String stem(Path file) {
        return String.valueOf(file.getFileName()).replaceAll(affixes, "");
    }

    private static List<Path> beside(Path file) {
        Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
        try (Stream<Path> all = Files.list(folder)) {
            return all.filter(other -> !Objects.equals(other.getFileName(), file.getFileName()))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw ModelFiles.unreadable(folder, e);
        }
    }
}
