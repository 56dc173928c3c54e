package dev.onward.formats.hub;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onward.OnwardException;
import dev.onward.formats.files.AtomicFile;
import dev.onward.formats.onnx.ExternalData;
import dev.onward.source.ModelFiles;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Fetches {@code hf:OWNER/REPO[@REVISION]/PATH} into the cache that the hub's Python client uses too. A file that is
 * there already is used without asking the hub. This is thread-safe, and processes may share the cache.
 *
 * <pre>{@code
 * Model model = Model.load(Hub.fromEnvironment().fetch("hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx"));
 * }</pre>
 */
public final class Hub {
    static final String COMMIT = "[0-9a-f]{40}";

    /** Watches downloads. */
    public interface Progress {
        /** The size is in bytes, or -1 if the server does not say. */
        Transfer begin(String path, long size);
    }

    /** Watches one download, and is closed when that ends or fails. */
    public interface Transfer extends AutoCloseable {
        void reached(long bytes);

        @Override
        default void close() {}
    }

    private final Settings settings;

    /** With {@code HF_HOME}, {@code HF_TOKEN} and the hub's other variables taken from a map. */
    public Hub(Map<String, String> variables) {
        this.settings = new Settings(Map.copyOf(variables));
    }

    public static Hub fromEnvironment() {
        return new Hub(System.getenv());
    }

    /** Whether a model's location names a file on the hub rather than a local one. */
    public static boolean isLocation(String location) {
        return location.startsWith(Location.PREFIX);
    }

    public Path fetch(String location) {
        return fetch(location, (_, _) -> _ -> {});
    }

    /** Returns the local file. An ONNX model's external data is fetched too, from the same commit. */
    public Path fetch(String location, Progress progress) {
        Location model = ensure(Location.parse(location), progress);
        for (String name : ExternalData.locations(file(model))) {
            ensure(model.sibling(name), progress);
        }
        return file(model);
    }

    /**
     * Fetches the files that say how a model takes images and what its classes are called, where its repository has
     * them: beside the model or, if that is in a folder {@code onnx}, beside the folder. Offline this does nothing.
     */
    public void fetchConfiguration(String location) {
        Location model = atKnownCommit(Location.parse(location));
        String folder = model.path().replaceFirst("(^|(?<=/))(onnx/)?[^/]+$", "");
        for (String name :
                settings.offline() ? List.<String>of() : List.of("config.json", "preprocessor_config.json")) {
            Location file = new Location(model.owner(), model.repository(), model.revision(), folder + name);
            // This is where the hub's Python client notes that a commit lacks a file.
            Path absence = repository(file).resolve(".no_exist", file.revision(), file.path());
            if (!Files.exists(absence) && !fetchIfPresent(file)) {
                try {
                    write(absence, _ -> {});
                } catch (IOException _) {
                    // The hub will just be asked again.
                }
            }
        }
    }

    private boolean fetchIfPresent(Location location) {
        try {
            ensure(location, (_, _) -> _ -> {});
            return true;
        } catch (OnwardException e) {
            if (e.getCause() instanceof FileNotFoundException) {
                return false;
            }
            throw e;
        }
    }

    /** Returns the location at the commit under which the cache holds it. */
    private Location ensure(Location location, Progress progress) {
        Location known = atKnownCommit(location);
        if (Files.isRegularFile(file(known))) {
            return known;
        }
        if (settings.offline()) {
            throw new OnwardException(
                    location + " is not in the cache " + settings.cache() + ", and HF_HUB_OFFLINE is set");
        }
        try {
            return download(location, progress);
        } catch (FileSystemException e) {
            throw new OnwardException(
                    location + ": cannot write to the cache " + settings.cache() + "; set HF_HOME to another folder",
                    e);
        } catch (IOException e) {
            throw new OnwardException(location + ": cannot be downloaded: " + e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new OnwardException(location + ": the download was interrupted", e);
        }
    }

    private Location download(Location location, Progress progress) throws IOException, InterruptedException {
        try (Download download = new Download(settings)) {
            download.start(location);
            Location pinned = location.revision().matches(COMMIT)
                    ? location
                    : download.commit().map(location::at).orElse(atKnownCommit(location));
            try (Transfer transfer = progress.begin(location.path(), download.size())) {
                write(file(pinned), out -> download.writeTo(out, transfer));
            }
            if (!pinned.equals(location)) {
                write(reference(location), out -> out.write(pinned.revision().getBytes(UTF_8)));
            }
            return pinned;
        }
    }

    private static void write(Path file, AtomicFile.Content content) throws IOException {
        Files.createDirectories(Objects.requireNonNull(file.getParent()));
        AtomicFile.write(file, content);
    }

    private Location atKnownCommit(Location location) {
        Path reference = reference(location);
        try {
            String commit =
                    Files.isRegularFile(reference) ? Files.readString(reference).strip() : "";
            return commit.matches(COMMIT) ? location.at(commit) : location;
        } catch (IOException e) {
            throw ModelFiles.unreadable(reference, e);
        }
    }

    private Path file(Location location) {
        return repository(location).resolve("snapshots", location.revision(), location.path());
    }

    private Path reference(Location location) {
        return repository(location).resolve("refs", location.revision());
    }

    private Path repository(Location location) {
        return settings.cache().resolve("models--" + location.owner() + "--" + location.repository());
    }
}
