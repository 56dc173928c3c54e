package dev.onward.tests.fuzz;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What Jazzer calls. The properties {@code target} and {@code work} name a {@link Target} and a folder. A finding is
 * saved there with its stack trace, once for each place that throws, and the search goes on.
 */
public final class Fuzzer {
    /** In time on a processor, so that a busy machine causes no findings. */
    private static final Duration LONGEST = Duration.ofSeconds(10);

    private static final Target TARGET =
            Target.valueOf(System.getProperty("target").toUpperCase(Locale.ROOT));
    private static final Path WORK = Path.of(System.getProperty("work"));

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Attempt(byte[] input, Thread thread, long start) {}

    /** An input that starts with this is a script of {@link Edits}. Any other is a {@link Bundle}. */
    private static final byte SCRIPT = 0;

    private static volatile @Nullable Attempt current;
    private static @Nullable Edits edits;

    private Fuzzer() {}

    /** Writes the samples to the folder {@code samples} or, given saved inputs, tries those. */
    public static void main(String[] inputs) throws IOException {
        Path scratch = Files.createDirectories(WORK.resolve("scratch"));
        for (String input : inputs) {
            boolean accepted = TARGET.attempt(Files.readAllBytes(Path.of(input)), scratch);
            System.out.println(input + (accepted ? ": accepted" : ": refused"));
        }
        if (inputs.length == 0) {
            Path corpus = Files.createDirectories(WORK.resolve("samples"));
            List<byte[]> samples = TARGET.samples();
            for (int i = 0; i < samples.size(); i++) {
                Files.write(corpus.resolve("sample" + i), samples.get(i));
                Files.write(
                        corpus.resolve("script" + i),
                        new byte[] {SCRIPT, (byte) (i >> 8), (byte) i, (byte) i, 0, 0, 0, 0});
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The watch lasts as long as the process.
    public static void fuzzerInitialize() throws IOException {
        List<byte[]> samples = new ArrayList<>();
        for (int i = 0; Files.exists(WORK.resolve("samples/sample" + i)); i++) {
            samples.add(Files.readAllBytes(WORK.resolve("samples/sample" + i)));
        }
        edits = new Edits(samples);
        Executors.newSingleThreadScheduledExecutor(Thread.ofPlatform().daemon().factory())
                .scheduleWithFixedDelay(Fuzzer::watch, 1, 1, TimeUnit.SECONDS);
    }

    public static void fuzzerTestOneInput(byte[] data) throws IOException {
        byte[] input = data.length > 0 && data[0] == SCRIPT
                ? Objects.requireNonNull(edits).apply(ByteBuffer.wrap(data, 1, data.length - 1))
                : data;
        current = new Attempt(input, Thread.currentThread(), timeOf(Thread.currentThread()));
        try {
            TARGET.attempt(input, WORK.resolve("scratch"));
        } catch (RuntimeException | VirtualMachineError | AssertionError | LinkageError e) {
            save(input, e);
        } finally {
            current = null;
        }
    }

    private static long timeOf(Thread thread) {
        return ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.threadId());
    }

    /** A thread cannot be stopped, so an attempt that does not end ends the process. */
    private static void watch() {
        Attempt attempt = current;
        if (attempt != null && timeOf(attempt.thread) - attempt.start > LONGEST.toNanos()) {
            Throwable hang = new AssertionError("no end within " + LONGEST.toSeconds() + " s");
            hang.setStackTrace(attempt.thread.getStackTrace());
            save(attempt.input, hang);
            Runtime.getRuntime().halt(1);
        }
    }

    private static void save(byte[] input, Throwable finding) {
        String place = Arrays.stream(finding.getStackTrace())
                .filter(frame -> frame.getClassName().startsWith("dev.onward."))
                .limit(finding instanceof StackOverflowError ? 1 : 3)
                .toList()
                .toString();
        String name = finding.getClass().getSimpleName() + "-" + Integer.toHexString(place.hashCode());
        StringWriter trace = new StringWriter();
        finding.printStackTrace(new PrintWriter(trace));
        try {
            Path file = Files.createDirectories(WORK.resolve("findings")).resolve(name);
            if (!Files.exists(file)) {
                Files.write(file, input);
                Files.writeString(file.resolveSibling(name + ".txt"), trace.toString());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
