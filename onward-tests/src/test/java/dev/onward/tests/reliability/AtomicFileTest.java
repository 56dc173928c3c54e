package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.formats.files.AtomicFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicFileTest {
    @TempDir
    Path folder;

    @Test
    void aFailedWriteLeavesTheOldFileAndNothingElse() throws IOException {
        Path file = Files.writeString(folder.resolve("out"), "old");
        assertThatThrownBy(() -> AtomicFile.save(file, out -> {
                    out.write(new byte[100_000]);
                    assertThat(file).hasContent("old");
                    throw new IOException("No space left on device");
                }))
                .hasMessage(file + ": cannot be written: No space left on device");
        assertThat(folder.toFile().list()).containsExactly("out");
        assertThat(file).hasContent("old");
    }

    @Test
    void aPrivateFileStaysPrivate() throws IOException {
        Path file = Files.writeString(folder.resolve("out"), "old");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
        AtomicFile.save(file, out -> out.write('x'));
        assertThat(file).hasContent("x");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
    }

    @Test
    void aFolderAppearsWholeOrNotAtAll() {
        Map<String, byte[]> files = new TreeMap<>(Map.of("a", new byte[] {'1'}, "a/b", new byte[] {'2'}));
        assertThatThrownBy(() -> AtomicFile.saveFolder(folder.resolve("case"), files))
                .hasMessageContaining("cannot be written");
        assertThat(folder).isEmptyDirectory();
        files.remove("a");
        AtomicFile.saveFolder(folder.resolve("case"), files);
        assertThat(folder.resolve("case/a/b")).hasContent("2");
    }
}
