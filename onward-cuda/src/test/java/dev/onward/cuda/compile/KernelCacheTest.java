package dev.onward.cuda.compile;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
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
    void aFolderThatCannotBeWrittenOnlyCostsTime() throws IOException {
        Path file = Files.createFile(folder.resolve("file"));
        assertThat(new KernelCache(file, 1000).get("a", () -> new byte[] {1})).containsExactly(1);
    }
}
