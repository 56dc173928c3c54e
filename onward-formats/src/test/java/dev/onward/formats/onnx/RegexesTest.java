package dev.onward.formats.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.OnwardException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RegexesTest {
    @Test
    void countsSideBySideOnlyAddUp() {
        assertThat(Regexes.compile("(a{1,999}[(]){2}\\p{L}{999}c{0,999}").matches("a(a(" + "b".repeat(999)))
                .isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"((a{999}){999}){999}", "(([)]a{1,999}\\)){999,}){999}", "(a", "(?<=a)b"})
    void aPatternThatIsHugeOrNotRe2IsRefused(String pattern) {
        assertThatThrownBy(() -> Regexes.compile(pattern)).isInstanceOf(OnwardException.class);
    }

    @Test
    void theDeepestPatternAllowedFitsTheStack() {
        assertThat(Regexes.compile("(".repeat(999) + "a" + ")".repeat(999)).matches("a"))
                .isTrue();
        assertThatThrownBy(() -> Regexes.compile("a".repeat(2001))).hasMessageContaining("at most 2000");
    }
}
