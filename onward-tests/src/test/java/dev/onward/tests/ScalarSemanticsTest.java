package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Elements;
import dev.onward.ir.Expr;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Every scalar operation on every pair of awkward values gives, on each device, what folding it as a constant does. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class ScalarSemanticsTest {
    private static final long[] INTEGERS = {
        0,
        1,
        -1,
        2,
        -7,
        31,
        32,
        63,
        64,
        255,
        Integer.MIN_VALUE,
        Integer.MAX_VALUE,
        1L << 32,
        (1L << 53) + 1,
        Long.MIN_VALUE,
        Long.MAX_VALUE
    };
    private static final double[] FLOATS = {
        0,
        -0.0,
        1,
        -1,
        0.5,
        -2.5,
        3.5,
        1e-40,
        7.25,
        65520,
        0x1p31,
        -0x1p31,
        0x1p32,
        0x1p63,
        0x1p64,
        -3e38,
        Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY,
        Double.NaN
    };

    private final Device device;

    ScalarSemanticsTest(Device device) {
        this.device = device;
    }

    private static List<Expr> awkward(Scalar type) {
        return type.isFloat()
                ? Arrays.stream(FLOATS).mapToObj(value -> Expr.of(type, value)).toList()
                : Arrays.stream(INTEGERS)
                        .mapToObj(value -> Expr.of(type, value))
                        .toList();
    }

    private static Map<String, BinaryOperator<Expr>> operations(Scalar type) {
        Map<String, BinaryOperator<Expr>> all = new LinkedHashMap<>();
        for (Prim prim : Prim.values()) {
            switch (prim) {
                case INDEX_DIV, INDEX_REM, HALF_TO_FLOAT, FLOAT_TO_HALF, BITCAST -> {}
                case CONVERT -> Arrays.stream(Scalar.values()).forEach(to -> all.put("to " + to, (a, _) -> a.to(to)));
                case SELECT -> all.put("SELECT", (a, b) -> a.lt(b).select(b, a));
                case FMA -> all.put("FMA", (a, b) -> a.fma(b, a));
                case LT, LE, EQ -> all.put(prim.name(), (a, b) -> Expr.apply(prim, Scalar.BOOL, List.of(a, b)));
                case ADD, SUB, MUL, DIV, REM, MIN, MAX, AND, OR, XOR, SHL, SHR, POW, ATAN2 ->
                    all.put(prim.name(), (a, b) -> Expr.apply(prim, type, List.of(a, b)));
                default -> all.put(prim.name(), (a, _) -> Expr.apply(prim, type, List.of(a)));
            }
        }
        for (ElementType stored : ElementType.values()) {
            if (Scalar.of(stored) == type && stored != ElementType.STRING) {
                all.put("as " + stored, (a, _) -> Codecs.round(stored, a));
            }
        }
        all.values().removeIf(operation -> !isDefined(operation, Expr.of(type, 1)));
        return all;
    }

    private static boolean isDefined(BinaryOperator<Expr> operation, Expr one) {
        try {
            return operation.apply(one, one).isLiteral();
        } catch (OnwardException _) {
            return false;
        }
    }

    @ParameterizedTest
    @EnumSource
    void operationsAgree(Scalar type) {
        List<Expr> values = awkward(type);
        int count = values.size();
        var data = Elements.allocate(type.storage(), count);
        for (int i = 0; i < count; i++) {
            Elements.write(type.storage(), data, i, values.get(i).bits());
        }
        Tensor input = Tensor.wrap(type.storage(), data, count);
        Map<String, BinaryOperator<Expr>> operations = operations(type);
        List<String> wrong = new ArrayList<>();
        try (Model model = Graphs.compile(
                Devices.on(device),
                operations.size(),
                (g, x) -> operations.values().stream()
                        .<Val>map(operation -> g.map(
                                operation
                                        .apply(values.get(1), values.get(1))
                                        .type()
                                        .storage(),
                                Dim.list(count, count),
                                i -> operation.apply(
                                        x.get(0).at(i.get(0)), x.get(0).at(i.get(1)))))
                        .toList(),
                input)) {
            Outputs outputs = model.run(input);
            int position = 0;
            for (var operation : operations.entrySet()) {
                Tensor result = outputs.tensor(position++);
                for (int i = 0; i < count * count; i++) {
                    Expr expected = operation.getValue().apply(values.get(i / count), values.get(i % count));
                    Expr found = Expr.literal(expected.type(), Elements.read(result.type(), result.data(), i));
                    if (!agree(operation.getKey(), found, expected)) {
                        wrong.add(operation.getKey() + "(" + values.get(i / count) + ", " + values.get(i % count)
                                + ") is " + found + ", not " + expected);
                    }
                }
            }
        }
        assertThat(wrong).isEmpty();
    }

    /** Only the functions of the maths library may differ, and then by a few units in the last place. */
    private static boolean agree(String operation, Expr found, Expr expected) {
        Scalar type = expected.type();
        if (!type.isFloat()) {
            return found.equals(expected);
        }
        double a = type.decode(found.bits());
        double b = type.decode(expected.bits());
        boolean library = operation.matches("EXP|EXPM1|LOG|LOG1P|POW|SIN|COS|TAN|ATAN2|TANH|ERF");
        double unit = type == Scalar.F32 ? Math.ulp((float) b) : Math.ulp(b);
        return Double.compare(a, b) == 0 || (library && Double.isFinite(b) && Math.abs(a - b) <= 8 * unit);
    }

    @Test
    void theCasesOnWhichJavaAndCDifferAreSettled() {
        Tensor floats = Tensor.of(new float[] {Float.NaN, 3e10f, -3e10f, -1.9f}, 4);
        assertThat(Graphs.run(Devices.on(device), (g, x) -> Elementwise.cast(g, x.get(0), ElementType.INT32), floats)
                        .toIntArray())
                .containsExactly(0, Integer.MAX_VALUE, Integer.MIN_VALUE, -1);
        assertThat(Graphs.run(Devices.on(device), (g, x) -> Elementwise.unary(g, x.get(0), v -> v.max(0)), floats)
                        .toFloatArray())
                .containsExactly(Float.NaN, 3e10f, 0, 0);
        Tensor counts = Tensor.of(new int[] {1, 32, -1}, 3);
        assertThat(Graphs.run(
                                Devices.on(device),
                                (g, x) -> Elementwise.unary(
                                        g, x.get(0), n -> n.constant(3).shl(n)),
                                counts)
                        .toIntArray())
                .containsExactly(6, 0, 0);
    }

    @Test
    void aFusedCastStillRounds() {
        Tensor result = Graphs.run(
                Devices.on(device),
                (g, x) -> Elementwise.cast(g, Elementwise.cast(g, x.get(0), ElementType.FLOAT16), ElementType.FLOAT32),
                Tensor.of(new float[] {2049, 1e6f}, 2));
        assertThat(result.toFloatArray()).containsExactly(2048, Float.POSITIVE_INFINITY);
    }
}
