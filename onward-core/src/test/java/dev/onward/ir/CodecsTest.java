package dev.onward.ir;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.ElementType;
import dev.onward.Tensor;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class CodecsTest {
    @ParameterizedTest
    @CsvSource({
        "FLOAT8E4M3FN, 448, 448",
        "FLOAT8E4M3FN, 465, NaN",
        "FLOAT8E4M3FN, 17, 16",
        "FLOAT8E4M3FN, 0.002, 0.001953125",
        "FLOAT8E4M3FNUZ, 240, 240",
        "FLOAT8E4M3FNUZ, -0.0, 0",
        "FLOAT8E5M2, 57344, 57344",
        "FLOAT8E5M2, 1e6, Infinity",
        "FLOAT8E5M2FNUZ, 1e6, NaN",
        "FLOAT4E2M1, -7, -6",
        "FLOAT4E2M1, 2.5, 2",
        "FLOAT8E8M0, 5, 4",
        "BFLOAT16, 257, 256",
        "BFLOAT16, 259, 260",
        "FLOAT16, 65520, Infinity",
        "INT4, 9, -7",
        "UINT2, 7, 3"
    })
    void valuesRoundAsTheirFormatsSay(ElementType type, float value, float expected) {
        assertThat(Tensor.of(new float[] {value}).convert(type).toFloatArray()).containsExactly(expected);
    }

    @ParameterizedTest
    @EnumSource(names = "FLOAT[48].*", mode = EnumSource.Mode.MATCH_ALL)
    void everyCodeOfASmallFloatSurvivesARoundTrip(ElementType type) {
        for (int code = 0; code < 1 << type.bits(); code++) {
            Expr value = Codecs.decode(type, Expr.of(Scalar.I32, code));
            if (value.isNaN().isFalse()) {
                assertThat(Codecs.encode(type, value).bits()).isEqualTo(code);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16"})
    void bulkConversionEqualsTheCodec(ElementType type) {
        Random random = new Random(1);
        float[] values = new float[5000];
        for (int i = 0; i < values.length; i++) {
            values[i] = Float.intBitsToFloat(random.nextInt() & (i % 2 == 0 ? -1 : 0xffff8000));
        }
        float[] converted = Tensor.of(values, values.length).convert(type).toFloatArray();
        for (int i = 0; i < values.length; i++) {
            float expected = (float) Scalar.F32.decode(
                    Codecs.round(type, Expr.of(Scalar.F32, values[i])).bits());
            assertThat(Float.floatToIntBits(converted[i])).isEqualTo(Float.floatToIntBits(expected));
        }
    }
}
