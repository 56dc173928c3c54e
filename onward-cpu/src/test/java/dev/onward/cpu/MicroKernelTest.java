package dev.onward.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MicroKernelTest {
    private static void copy(Copier copier, MemorySegment allowed, long to, int floats) {
        Bounds.within(
                        () -> List.of(Native.extent(allowed)),
                        (_, _) -> copier.copy(allowed.address(), 0, to, 0, 1, floats))
                .run(0, 0);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4, 8, 16})
    void checkedCodeStopsAtTheEndOfItsBuffers(int lanes) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocate(1024);
            MemorySegment allowed = memory.asSlice(0, 256).fill((byte) 1);
            Copier copier = new Copier(new Target(lanes, true));
            copy(copier, allowed, allowed.address() + 128, 32);
            assertThatThrownBy(() -> copy(copier, allowed, allowed.address() + 128, 33))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThat(memory.asSlice(256).toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
        }
    }

    @Test
    void everyWinogradFormIsItsFilter() {
        double[] taps = {3, -5, 7};
        for (Winograd form : Winograd.ALL) {
            for (int output = 0; output < form.outputs(); output++) {
                assertThat(form.output().get(output).get(Winograd.BIAS_POINT)).isEqualTo(1);
                for (int input = 0; input < form.span(); input++) {
                    double weight = 0;
                    for (int point = 0; point < form.points(); point++) {
                        for (int tap = 0; tap < taps.length; tap++) {
                            weight += taps[tap]
                                    * form.filter().get(point).get(tap)
                                    * form.input().get(point).get(input)
                                    * form.output().get(output).get(point % form.sums());
                        }
                    }
                    int tap = input - output * form.stride();
                    assertThat(Math.abs(weight - (tap >= 0 && tap < taps.length ? taps[tap] : 0)))
                            .isLessThan(1e-5);
                }
            }
        }
    }
}
