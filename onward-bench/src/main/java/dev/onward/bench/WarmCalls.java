package dev.onward.bench;

import ai.onnxruntime.OrtException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** One call of a small model, on each engine. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 6, time = 1)
@Measurement(iterations = 4, time = 1)
@Fork(value = 1, jvmArgsAppend = {"--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"})
@SuppressWarnings("NullAway.Init")
public class WarmCalls {
    private static final double TOLERANCE = 1e-3;

    @Param
    public SmallModel model;

    @Param({"1", "2"})
    public int threads;

    @Param
    public Engine engine;

    private Engine.Loaded loaded;
    private List<SmallModel.Input> inputs;

    /** A wrong answer is not worth timing. */
    @Setup
    public void load() throws OrtException {
        inputs = model.inputs();
        loaded = engine.load(model.path(), threads);
        try (Engine.Loaded peer = Engine.ONNX_RUNTIME.load(model.path(), 1)) {
            float[][] expected = peer.run(inputs);
            float[][] found = call();
            for (int output = 0; output < expected.length; output++) {
                for (int i = 0; i < expected[output].length; i++) {
                    if (!(Math.abs(found[output][i] - expected[output][i]) <= TOLERANCE)) {
                        throw new IllegalStateException("the engines differ on output " + output + " of " + model);
                    }
                }
            }
        }
    }

    @Benchmark
    public float[][] call() throws OrtException {
        return loaded.run(inputs);
    }

    @TearDown
    public void close() throws OrtException {
        loaded.close();
    }
}
