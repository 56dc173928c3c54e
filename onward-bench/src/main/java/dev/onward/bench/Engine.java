package dev.onward.bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.bench.SmallModel.Input;
import java.lang.foreign.MemorySegment;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The engines that are compared. */
public enum Engine {
    ONWARD {
        @Override
        Loaded load(Path file, int threads) {
            return new Onward(Model.load(file, LoadOptions.on(Device.cpu()).withThreads(threads)));
        }
    },
    ONNX_RUNTIME {
        @Override
        Loaded load(Path file, int threads) throws OrtException {
            try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
                options.setIntraOpNumThreads(threads);
                return new OnnxRuntime(OrtEnvironment.getEnvironment().createSession(file.toString(), options));
            }
        }
    };

    abstract Loaded load(Path file, int threads) throws OrtException;

    /** A model that is called as an application would: from Java arrays to Java arrays. */
    interface Loaded extends AutoCloseable {
        float[][] run(List<Input> inputs) throws OrtException;

        @Override
        void close() throws OrtException;
    }

    private record Onward(Model model) implements Loaded {
        @Override
        public float[][] run(List<Input> inputs) {
            Map<String, Tensor> tensors = new HashMap<>();
            for (Input input : inputs) {
                tensors.put(
                        input.name(),
                        input.values() instanceof float[] floats
                                ? Tensor.wrap(ElementType.FLOAT32, MemorySegment.ofArray(floats), input.shape())
                                : Tensor.of((long[]) input.values(), input.shape()));
            }
            Outputs outputs = model.run(tensors);
            float[][] arrays = new float[outputs.values().size()][];
            Arrays.setAll(arrays, i -> outputs.tensor(i).toFloatArray());
            return arrays;
        }

        @Override
        public void close() {
            model.close();
        }
    }

    private record OnnxRuntime(OrtSession session) implements Loaded {
        @Override
        public float[][] run(List<Input> inputs) throws OrtException {
            OrtEnvironment environment = OrtEnvironment.getEnvironment();
            Map<String, OnnxTensor> tensors = new HashMap<>();
            for (Input input : inputs) {
                tensors.put(
                        input.name(),
                        input.values() instanceof float[] floats
                                ? OnnxTensor.createTensor(environment, FloatBuffer.wrap(floats), input.shape())
                                : OnnxTensor.createTensor(environment, LongBuffer.wrap((long[]) input.values()), input.shape()));
            }
            try (OrtSession.Result result = session.run(tensors)) {
                float[][] arrays = new float[result.size()][];
                Arrays.setAll(arrays, i -> ((OnnxTensor) result.get(i)).getFloatBuffer().array());
                return arrays;
            } finally {
                OnnxValue.close(tensors);
            }
        }

        @Override
        public void close() throws OrtException {
            session.close();
        }
    }
}
