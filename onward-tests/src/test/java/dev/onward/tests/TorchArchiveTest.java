package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.source.ModelFiles;
import dev.onward.source.Source;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the readers of PyTorch's files accept, and how they refuse the rest. */
class TorchArchiveTest {
    private static final String FORWARD = "def forward(self, x: Tensor) -> Tensor:\n";
    private static final Tensor ONE = Tensor.of(new float[] {1}, 1);

    @TempDir
    Path folder;

    private static Scripts identity() {
        return new Scripts(FORWARD + "  return x");
    }

    private static Value run(Path file) {
        try (Model model = Model.load(file, Device.interpreter())) {
            return model.run(ONE).get(0);
        }
    }

    private void assertRefused(Scripts archive, String... parts) throws IOException {
        Path file = archive.write(folder);
        assertThatThrownBy(() -> run(file)).isInstanceOf(OnwardException.class).hasMessageContainingAll(parts);
    }

    @Test
    void aCheckpointIsToldHowToExport() throws IOException {
        assertRefused(
                identity().without("constants.pkl").without("code/__torch__.py"),
                "torch.save checkpoint",
                "no graph",
                "torch.export.save(torch.export.export(");
        Path old = Files.write(folder.resolve("old.pth"), HexFormat.of().parseHex("80028a0a6cfc9c46f9206aa850192e"));
        assertThatThrownBy(() -> run(old)).hasMessageContaining("torch.save checkpoint");
    }

    @Test
    void onlyListedGlobalsAreAccepted() throws IOException {
        assertRefused(
                identity().attributes(Scripts.text("a") + "cdatetime\ndate\n)R"),
                "data.pkl",
                "'datetime.date' is not on the list");
        assertRefused(identity().attributes(Scripts.text("a") + "ctorch\nFloatStorage\n)R"), "cannot be called");
    }

    @Test
    void aTensorMustLieInsideItsStorage() throws IOException {
        String weight = Scripts.text("w") + Scripts.tensor("cpu", 2, List.of(2, 2), List.of(1, 3));
        assertRefused(
                identity().attributes(weight).with("data/0", new byte[24]),
                "does not fit in its storage of 6 elements");
    }

    @Test
    void whatCannotBeRunIsNamed() throws IOException {
        assertRefused(identity().with("version", "11"), "operator version of at most 10");
        assertRefused(identity().with("byteorder", "big"), "little-endian");
        assertRefused(identity().with("archive_format", "pt2").with("data/aotinductor/model/a.so", ""), "native code");
        assertRefused(identity().without("data.pkl"), "neither TorchScript nor .pt2");
        assertRefused(
                new Scripts(FORWARD + "  return x +"),
                "line 3 (return x +): expected the end of the line, but found +");
        assertRefused(new Scripts(FORWARD + "  return torch.relu(x, out=x)"), "this form of relu is not supported");
        assertRefused(new Scripts(FORWARD + "  return torch.dropout(x, 0.5, True)"), "call eval()");
    }

    @Test
    void inputPastALimitIsRefused() throws IOException {
        assertRefused(new Scripts(FORWARD + "  return " + "[".repeat(100_000)), "past the limit 'nesting'");
        assertRefused(new Scripts(FORWARD + "  return (self).forward(x, )"), "past the limit 'nesting'");
        assertRefused(new Scripts(FORWARD + "  return torch.mul([x], 1000000000)"), "past the limit");
        assertRefused(
                identity().attributes(Scripts.text("a") + "]".repeat(50_000) + "a".repeat(49_999)),
                "past the limit 'nesting'");
        assertRefused(identity().attributes(Scripts.text("a") + "]q\1h\1a"), "hold itself");
        assertRefused(identity().with("code/__torch__.py", new byte[70_000_000]), "inflates to 70000000 bytes");
    }

    @Test
    void anArchiveWithTooManyEntriesForPlainZipIsRead() throws IOException {
        Scripts archive = identity().with("extra/labels.txt", "cat");
        IntStream.range(0, 1 << 16).forEach(i -> archive.with("data/" + i, ""));
        Path file = archive.write(folder);
        assertThat(run(file)).isEqualTo(ONE);
        try (Source source = ModelFiles.open(file)) {
            assertThat(source.metadata()).isEqualTo(Map.of("labels.txt", "cat"));
        }
    }

    @Test
    void damageAnywhereIsAShortErrorOrHarmless() throws IOException {
        String code = "class M(Module):\n  " + FORWARD + """
                    y = annotate(List[Tensor], [])
                    for i in range(torch.size(x, 0)):
                      if isinstance(x, Tensor):
                        _0 = torch.append(y, torch.add(x, self.w[0], alpha=2))
                    return torch.cat(y, {"a": 0}["a"])
                """;
        String weight = Scripts.text("w") + "](" + Scripts.tensor("cpu", 0, List.of(1), List.of(1)) + "e";
        Scripts archive = identity().with("data/0", ONE.toByteArray());
        Random random = new Random(0);
        UnaryOperator<String> damaged = text -> {
            char[] characters = text.toCharArray();
            characters[random.nextInt(characters.length)] =
                    random.nextBoolean() ? (char) random.nextInt(256) : characters[random.nextInt(characters.length)];
            return new String(characters);
        };
        assertThat(run(archive.attributes(weight)
                        .with("code/__torch__.py", code)
                        .write(folder)))
                .isEqualTo(Tensor.of(new float[] {3}, 1));
        int refused = 0;
        for (int round = 0; round < 1500; round++) {
            Path file = archive.attributes(round % 3 == 0 ? damaged.apply(weight) : weight)
                    .with("code/__torch__.py", round % 3 == 1 ? damaged.apply(code) : code)
                    .write(folder);
            if (round % 3 == 2) {
                Files.writeString(
                        file,
                        damaged.apply(Files.readString(file, StandardCharsets.ISO_8859_1)),
                        StandardCharsets.ISO_8859_1);
            }
            try {
                run(file);
            } catch (OnwardException e) {
                assertThat(e.getMessage()).hasSizeLessThan(1000);
                refused++;
            }
        }
        assertThat(refused).isGreaterThan(750);
    }
}
