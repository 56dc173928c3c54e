package dev.onward.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A short run of what {@code tools/fuzz} does for long, from a fixed seed. */
class MutationTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource
    void aDamagedSampleIsAcceptedOrRefusedWithAMessage(Target target) throws IOException {
        Edits edits = new Edits(target.samples());
        Random random = new Random(0);
        List<Boolean> accepted = new ArrayList<>();
        for (int left = target == Target.TORCHSCRIPT || target == Target.PT2 ? 40 : 200; left > 0; left--) {
            byte[] script = new byte[Edits.SAMPLE_BYTES + Edits.CHANGE_BYTES * (1 + random.nextInt(2))];
            random.nextBytes(script);
            assertThatCode(() -> accepted.add(target.attempt(edits.apply(ByteBuffer.wrap(script)), folder)))
                    .as("the edits %s", HexFormat.of().formatHex(script))
                    .doesNotThrowAnyException();
        }
        assertThat(accepted).contains(true, false);
    }

    @Test
    void anyFileWithoutWeightsIsSpeltExactly() {
        Random random = new Random(0);
        for (int i = 0; i < 5000; i++) {
            byte[] file = new byte[random.nextInt(12)];
            for (int at = 0; at < file.length; at++) {
                file[at] = (byte) (random.nextBoolean() ? random.nextInt(256) : 2 * random.nextInt(6));
            }
            byte[] spelling = Notation.spell(file, true);
            assertThat(spelling).doesNotContain(Notation.SEPARATOR);
            assertThat(Notation.expand(spelling)).isEqualTo(file);
        }
    }
}
