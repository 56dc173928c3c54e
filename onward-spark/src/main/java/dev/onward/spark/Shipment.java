package dev.onward.spark;

import dev.onward.OnwardException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/**
 * A model's files as broadcasts, which reach any executor, those that start later included. Files that are added to a
 * context instead are hidden from the tasks of an isolated session.
 *
 * @param identity the application, and the files with their sizes and times
 * @param model the name of the model among the files
 */
record Shipment(String identity, String model, Map<String, List<Broadcast<byte[]>>> files) implements Serializable {
    /** Small enough that Spark can move it to disk, however large the model is. */
    private static final int PART = 1 << 24;

    private static final List<String> CONFIGURATION = List.of("config.json", "preprocessor_config.json");

    /** @param earlier is the result if the files have not changed since */
    static Shipment send(JavaSparkContext spark, Path model, List<String> extraFiles, @Nullable Shipment earlier) {
        Path file = model.toAbsolutePath().normalize();
        Path folder = Objects.requireNonNullElse(file.getParent(), file);
        // The hub keeps ONNX files in a folder of their own, below the configuration.
        Path root = folder.endsWith("onnx") ? Objects.requireNonNull(folder.getParent()) : folder;
        try {
            Set<Path> files = files(file, folder, root, extraFiles);
            List<Object> identity = new ArrayList<>(List.of(spark.sc().applicationId(), spark.startTime(), file));
            for (Path each : files) {
                identity.addAll(List.of(each, Files.size(each), Files.getLastModifiedTime(each)));
            }
            if (earlier != null && earlier.identity.equals(identity.toString())) {
                return earlier;
            }
            Map<String, List<Broadcast<byte[]>>> sent = new HashMap<>();
            for (Path each : files) {
                sent.put(name(root, each), broadcast(spark, each));
            }
            return new Shipment(identity.toString(), name(root, file), sent);
        } catch (IOException e) {
            throw new OnwardException(model + ": cannot be sent to the executors: " + e, e);
        }
    }

    private static Set<Path> files(Path model, Path folder, Path root, List<String> extraFiles) throws IOException {
        Set<Path> files = new TreeSet<>(List.of(model));
        extraFiles.forEach(name -> files.add(folder.resolve(name).normalize()));
        for (Path file : files) {
            if (!file.startsWith(folder) || !Files.isRegularFile(file)) {
                throw new OnwardException(file + ": expected a file on the driver, in the model's folder or below it");
            }
        }
        try (Stream<Path> siblings = Files.list(folder)) {
            Stream.concat(
                            siblings.filter(file -> file.toString().startsWith(model.toString())),
                            CONFIGURATION.stream().flatMap(name -> Stream.of(folder.resolve(name), root.resolve(name))))
                    .filter(Files::isRegularFile)
                    .forEach(files::add);
        }
        return files;
    }

    private static List<Broadcast<byte[]>> broadcast(JavaSparkContext spark, Path file) throws IOException {
        List<Broadcast<byte[]>> parts = new ArrayList<>();
        try (InputStream in = Files.newInputStream(file)) {
            for (byte[] part = in.readNBytes(PART); part.length > 0; part = in.readNBytes(PART)) {
                parts.add(spark.broadcast(part));
            }
        }
        return parts;
    }

    private static String name(Path root, Path file) {
        return root.relativize(file).toString().replace(root.getFileSystem().getSeparator(), "/");
    }

    /** Writes the files to a folder on an executor, and returns the model's. */
    Path unpack(Path folder) throws IOException {
        for (var file : files.entrySet()) {
            Path target = folder.resolve(file.getKey());
            Files.createDirectories(target.getParent());
            try (OutputStream out = Files.newOutputStream(target)) {
                for (Broadcast<byte[]> part : file.getValue()) {
                    out.write(part.value());
                }
            }
        }
        return folder.resolve(model);
    }
}
