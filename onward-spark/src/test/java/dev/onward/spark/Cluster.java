package dev.onward.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The tests' cluster on loopback: one executor of two cores in a process of its own. */
final class Cluster implements BeforeAllCallback {
    private static final Path HOME = Path.of(System.getenv("SPARK_HOME"));

    static final SparkSession SPARK = start();

    /** Has the cluster stopped after the last test. At the JVM's exit it would replace the executors that end. */
    @Override
    public void beforeAll(ExtensionContext context) {
        context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL).put(Cluster.class, SPARK);
    }

    private static SparkSession start() {
        try {
            // The executors take their classes from the class path instead.
            Files.createDirectories(HOME.resolve("jars"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return SparkSession.builder()
                .master("local-cluster[1,2,1024]")
                .config("spark.executorEnv.JAVA_HOME", System.getProperty("java.home"))
                .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
                .config("spark.ui.enabled", false)
                .config("spark.sql.warehouse.dir", HOME.resolve("warehouse").toString())
                .getOrCreate();
    }

    /** How often each executor so far has loaded a model of some name. */
    static List<Long> loads(String model) throws IOException {
        Path work = HOME.resolve("work").resolve(SPARK.sparkContext().applicationId());
        try (Stream<Path> executors = Files.list(work)) {
            return executors
                    .sorted()
                    .map(folder -> count(folder, "Loaded " + model))
                    .toList();
        }
    }

    private static long count(Path executor, String text) {
        try (Stream<String> lines = Files.lines(executor.resolve("stderr"))) {
            return lines.filter(line -> line.contains(text)).count();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
