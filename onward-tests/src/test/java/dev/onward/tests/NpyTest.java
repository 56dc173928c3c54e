package dev.onward.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The samples are NumPy's own work: see tools/make_numpy_samples.py. */
class NpyTest {
    private static final Path SAMPLES = Path.of("src/test/resources/numpy");
    private static final Tensor SMALL = Tensor.of(new int[] {1, -2, 3}, 3);

    @TempDir
    Path folder;

    @Test
    void readsEveryNumericTypeInBothOrdersAndEndiannesses() {
        Tensor counting = Tensor.of(IntStream.range(0, 24).toArray(), 2, 3, 4);
        assertThat(Npz.read(SAMPLES.resolve("numbers.npz"))).hasSize(44).allSatisfy((name, tensor) -> {
            assertThat(name).startsWith(tensor.type() + " ");
            assertThat(tensor).isEqualTo(counting.convert(tensor.type()));
        });
    }

    @Test
    void readsBooleansScalarsEmptyArraysAndStringsInOrder() {
        Tensor words = Tensor.of(List.of("", "naïve", "a b", "😀"), 2, 2);
        assertThat(Npz.read(SAMPLES.resolve("others.npz")))
                .containsExactly(
                        Map.entry("flags", Tensor.of(new boolean[] {true, false, true}, 3)),
                        Map.entry("scalar", Tensor.of(new float[] {-1.5f})),
                        Map.entry("empty", Tensor.of(new long[0], 2, 0, 3)),
                        Map.entry("words", words),
                        Map.entry("swapped_words", words),
                        Map.entry("encoded_words", words));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void readsEveryVersion(int version) {
        assertThat(Npy.read(SAMPLES.resolve("version" + version + ".npy"))).isEqualTo(SMALL);
    }

    @Test
    void writesTheBytesThatNumPyWrites() throws IOException {
        Npy.write(folder.resolve("a.npy"), SMALL);
        assertThat(Files.readAllBytes(folder.resolve("a.npy")))
                .isEqualTo(Files.readAllBytes(SAMPLES.resolve("version1.npy")));
    }

    @ParameterizedTest
    @CsvSource({"objects.npy, pickled objects", "complex.npy, complex numbers", "records.npy, records"})
    void refusesWhatATensorCannotHold(String file, String found) {
        assertThatThrownBy(() -> Npy.read(SAMPLES.resolve(file)))
                .isInstanceOf(OnwardException.class)
                .hasMessageEndingWith("but found " + found);
    }

    @ParameterizedTest
    @EnumSource(names = "STRING", mode = EnumSource.Mode.EXCLUDE)
    void everyValueSurvivesWriting(ElementType type) {
        Tensor tensor = Tensor.of(
                        IntStream.range(0, 70_000).map(i -> i % 251 - 100).toArray(), 7, 10_000)
                .convert(type);
        Npy.write(folder.resolve("a.npy"), tensor);
        Tensor back = Npy.read(folder.resolve("a.npy"));
        assertThat(back.type()).isEqualTo(Npy.storedType(type));
        assertThat(back.shape()).isEqualTo(tensor.shape());
        assertThat(back.toDoubleArray()).isEqualTo(tensor.toDoubleArray());
    }

    @Test
    void anArchiveKeepsNamesAndOrder() {
        Map<String, Tensor> arrays = new LinkedHashMap<>(Npz.read(SAMPLES.resolve("others.npz")));
        arrays.put("/a/Conv_output:0", SMALL);
        Npz.write(folder.resolve("a.npz"), arrays);
        assertThat(Npz.read(folder.resolve("a.npz"))).containsExactlyEntriesOf(arrays);
    }

    @Test
    void aFileThatIsCutOffAnywhereIsRefused() throws IOException {
        byte[] whole = Files.readAllBytes(SAMPLES.resolve("version1.npy"));
        Path file = folder.resolve("cut.npy");
        for (int length = 0; length < whole.length; length++) {
            Files.write(file, Arrays.copyOf(whole, length));
            assertThatThrownBy(() -> Npy.read(file))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageStartingWith(file + ": expected");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"(2000000000,), }", "(99999999, 99999999), }", "(-3,), }", "(3, }"})
    void aDamagedShapeIsRefusedWithoutAllocating(String shape) throws IOException {
        String whole = Files.readString(SAMPLES.resolve("version1.npy"), ISO_8859_1);
        String damaged = whole.replace("(3,), }" + " ".repeat(20), "%-27s".formatted(shape));
        Path file = Files.writeString(folder.resolve("a.npy"), damaged, ISO_8859_1);
        assertThatThrownBy(() -> Npy.read(file)).isInstanceOf(OnwardException.class);
    }

    @Test
    void aChangedByteInAnArchiveIsNoticed() throws IOException {
        String whole = Files.readString(SAMPLES.resolve("others.npz"), ISO_8859_1);
        Path file = Files.writeString(folder.resolve("a.npz"), whole.replace("a b", "a c"), ISO_8859_1);
        assertThatThrownBy(() -> Npz.read(file)).hasMessageContaining("wrong checksum");
    }

    @Test
    void aFailedWriteLeavesTheOldFileAndNothingElse() throws IOException {
        Path file = Files.writeString(folder.resolve("a.npz"), "old");
        Map<String, Tensor> unwritable = Collections.singletonMap("n".repeat(70_000), SMALL);
        assertThatThrownBy(() -> Npz.write(file, unwritable)).isInstanceOf(IllegalArgumentException.class);
        assertThat(file).hasContent("old");
        assertThat(folder.toFile().list()).containsExactly("a.npz");
    }
}
