package dev.onward.cuda.compile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelCacheTest {
    @TempDir
    Path folder;

    private List<Path> entries() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.toList();
        }
    }

    @Test
    void aLaterProcessFindsWhatAnEarlierOneCompiled() {
        new KernelCache(folder, 1000).get("a", () -> new byte[] {1});
        assertThat(new KernelCache(folder, 1000).get("a", () -> new byte[] {2})).containsExactly(1);
        assertThat(new KernelCache(folder, 1000).get("b", () -> new byte[] {3})).containsExactly(3);
    }

    @Test
    void aDamagedEntryIsCompiledAgain() throws IOException {
        KernelCache cache = new KernelCache(folder, 1000);
        cache.get("a", () -> new byte[] {1, 2});
        byte[] entry = Files.readAllBytes(entries().getFirst());
        entry[entry.length - 1]++;
        Files.write(entries().getFirst(), entry);
        assertThat(cache.get("a", () -> new byte[] {4})).containsExactly(4);
        assertThat(cache.get("a", () -> new byte[] {5})).containsExactly(4);
    }

    @Test
    void theFolderStaysWithinItsLimit() throws IOException {
        KernelCache cache = new KernelCache(folder, 1000);
        for (int key = 0; key < 20; key++) {
            cache.get("key " + key, () -> new byte[200]);
        }
        assertThat(entries()).hasSize(4);
    }

    @Test
    void aNewFolderIsPrivateAndOneThatOthersCanWriteIsNotUsed() throws IOException {
        Path own = folder.resolve("kernels");
        KernelCache cache = new KernelCache(own, 1000);
        cache.get("a", () -> new byte[] {1});
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(own)))
                .isEqualTo("rwx------");
        Files.setPosixFilePermissions(own, PosixFilePermissions.fromString("rwxrwxrwx"));
        assertThat(cache.get("a", () -> new byte[] {2})).containsExactly(2);
        assertThatThrownBy(() -> cache.put("b", new byte[] {3})).hasMessageContaining("other users may write");
    }

    /** Caches share nothing but their folder, so each stands for a process. */
    @Test
    void cachesThatWriteAndPruneAtOnceYieldOnlyWholeEntries() throws Exception {
        List<Callable<Integer>> users = Collections.nCopies(8, () -> {
            KernelCache cache = new KernelCache(folder, 50_000);
            for (int call = 0; call < 100; call++) {
                byte[] image = new byte[10_000];
                Arrays.fill(image, (byte) (call % 10));
                assertThat(cache.get("key " + call % 10, () -> image)).isEqualTo(image);
            }
            return 0;
        });
        try (ExecutorService threads = Executors.newFixedThreadPool(users.size())) {
            for (Future<Integer> user : threads.invokeAll(users)) {
                user.get();
            }
        }
        assertThat(entries()).hasSizeLessThanOrEqualTo(5);
    }

    @Test
    void aFolderThatCannotBeWrittenOnlyCostsTime() throws IOException {
        Path file = Files.createFile(folder.resolve("file"));
        assertThat(new KernelCache(file, 1000).get("a", () -> new byte[] {1})).containsExactly(1);
    }
}
