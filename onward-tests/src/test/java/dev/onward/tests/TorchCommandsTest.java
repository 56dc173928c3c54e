package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.cli.Main;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.SequencedMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Lists, dicts, numbers and methods on the command line. In an argument, @ stands for the test's folder. */
class TorchCommandsTest {
    private static final Tensor PAIR = Tensor.of(new float[] {1, 2}, 2);

    @TempDir
    Path folder;

    @BeforeEach
    void writeFiles() throws IOException {
        Files.move(new Scripts("""
                def forward(self, items: List[Tensor], gain: float, flip: bool=False) -> Tuple[List[Dict[str, Tensor]], int]:
                  joined = torch.mul(torch.cat(items), gain)
                  return ([{"joined": joined, "first": items[0]}], torch.add(torch.len(items), int(flip)))
                def pick(self, named: Dict[str, Tensor], key: str) -> Tensor:
                  return named[key]
                def sizes(self, images: List[Tensor]) -> List[int]:
                  return torch.size(images[0])
                def look_up(self, ids: Tensor) -> Tensor:
                  return torch.embedding(torch.eye(2), ids)
                """).write(folder), folder.resolve("m.pt"));
        Npy.write(folder.resolve("a.npy"), PAIR);
        Npz.write(folder.resolve("d.npz"), Map.of("u", PAIR, "v", Value.of(3)));
    }

    private String onward(int status, String line) {
        StringWriter text = new StringWriter();
        String[] args = Arrays.stream(line.split(" ", -1))
                .map(arg -> arg.replace("@", folder + "/"))
                .toArray(String[]::new);
        assertThat(Main.execute(new PrintWriter(text), new PrintWriter(text), args))
                .as(text::toString)
                .isEqualTo(status);
        return text.toString();
    }

    private SequencedMap<String, Tensor> run(String arguments) {
        onward(0, "run @m.pt -o @out.npz " + arguments);
        return Npz.read(folder.resolve("out.npz"));
    }

    @Test
    void aListTakesTheFilesThatAreLeftOverAndOutputsAreFlattened() {
        assertThat(run("@a.npy @a.npy 0.5"))
                .containsExactly(
                        Map.entry("output0.0.joined", Tensor.of(new float[] {0.5f, 1, 0.5f, 1}, 4)),
                        Map.entry("output0.0.first", PAIR),
                        Map.entry("output1", Value.of(2)));
        assertThat(run("flip=true items=@a.npy gain=2 items=@a.npy")).containsEntry("output1", Value.of(3));
        assertThat(onward(1, "run @m.pt @a.npy gain=much"))
                .contains("expected a file or a value of float64, but found much");
    }

    @Test
    void anotherMethodTakesADictionaryAndAString() {
        assertThat(run("--method pick @d.npz key=v")).containsExactly(Map.entry("output", Value.of(3)));
    }

    @Test
    void anImageInAListHasNoBatchAxis() {
        assertThat(run("--method sizes " + Shared.file("models/photos/chelsea.png"))
                        .values())
                .containsExactly(Value.of(3), Value.of(300), Value.of(451));
    }

    @Test
    void benchMakesUpInputsThatTheFileDoesNotDeclare() {
        String bench = "bench @m.pt --seconds 0.01 --warmup 0 ";
        assertThat(onward(0, bench + "--shape items=2x3")).contains("items: [float32[2, 3]], gain: float64[]");
        assertThat(onward(0, bench + "--method look_up --shape 1x5")).contains("ids: int64[1, 5]");
        assertThat(onward(1, bench + "--method look_up")).contains("--shape ids=");
    }
}
