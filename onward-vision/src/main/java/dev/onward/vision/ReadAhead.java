package dev.onward.vision;

import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.ops.Indices;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Decodes files on a pool of threads, a bounded distance ahead of the task that takes them. */
final class ReadAhead {
    private static final int MOST_THREADS = 16;

    private record Pending(Path file, CompletableFuture<Image> image) {}

    private ReadAhead() {}

    /**
     * Whether two batches should run side by side. The threads of one that has all the processors would keep waiting
     * for whichever of them a decoder has displaced.
     */
    static boolean suitsPairs(LoadOptions options) {
        return options.device().kind() == Device.Kind.CPU
                && options.threads() >= Math.max(2, Runtime.getRuntime().availableProcessors())
                && options.limits().equals(Limits.DEFAULT);
    }

    static <R> void run(Task<R> task, boolean inPairs, List<Path> files, Consumer<Outcome<R>> report) {
        int threads = Math.min(MOST_THREADS, Runtime.getRuntime().availableProcessors());
        Deque<Pending> pending = new ArrayDeque<>();
        Iterator<Path> rest = files.iterator();
        try (ExecutorService pool = Executors.newFixedThreadPool(
                threads, Thread.ofPlatform().name("onward-decode-", 0).daemon().factory())) {
            while (rest.hasNext() || !pending.isEmpty()) {
                while (rest.hasNext() && pending.size() < 2 * task.batch() + threads) {
                    Path file = rest.next();
                    pending.add(new Pending(
                            file,
                            CompletableFuture.supplyAsync(
                                    () -> Image.read(file, task.device(), task.limits)
                                            .unified(),
                                    pool)));
                }
                List<Pending> batch = pending.stream().limit(task.batch()).toList();
                List<Pending> second = pending.stream()
                        .skip(task.batch())
                        .limit(inPairs ? task.batch() : 0)
                        .toList();
                CompletableFuture<List<Outcome<R>>> beside = second.isEmpty()
                        ? CompletableFuture.completedFuture(List.of())
                        : CompletableFuture.supplyAsync(() -> outcomes(task, second), pool);
                outcomes(task, batch).forEach(report);
                joined(beside).forEach(report);
                Indices.join(batch, second).forEach(_ -> close(pending.remove()));
            }
        } finally {
            pending.forEach(ReadAhead::close);
        }
    }

    private static <T> T joined(CompletableFuture<T> result) {
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static void close(Pending item) {
        if (item.image.state() == Future.State.SUCCESS) {
            item.image.resultNow().close();
        }
    }

    private static <R> List<Outcome<R>> outcomes(Task<R> task, List<Pending> batch) {
        try {
            List<Image> images = batch.stream().map(item -> item.image.join()).toList();
            List<R> results = task.run(images);
            return IntStream.range(0, batch.size())
                    .<Outcome<R>>mapToObj(i -> new Outcome.Done<>(batch.get(i).file, images.get(i), results.get(i)))
                    .toList();
        } catch (OnwardException | CompletionException e) {
            if (batch.size() > 1) {
                // Halving finds the files that are at fault.
                int half = batch.size() / 2;
                return Indices.join(outcomes(task, batch.subList(0, half)), outcomes(task, Indices.from(batch, half)));
            }
            Path file = batch.getFirst().file;
            return switch (e instanceof CompletionException
                    ? e.getCause()
                    : new OnwardException(file + ": " + e.getMessage(), e)) {
                case OnwardException error -> List.of(new Outcome.Failed<>(file, error));
                case Error error -> throw error;
                case null, default -> throw e;
            };
        }
    }
}
