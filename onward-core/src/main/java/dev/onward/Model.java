package dev.onward;

import dev.onward.backend.Ownership;
import dev.onward.backend.Providers;
import dev.onward.ir.Stop;
import dev.onward.plan.Program;
import dev.onward.source.ModelFiles;
import dev.onward.source.Source;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A network that is compiled for one device. It is immutable and thread-safe, and owns its weights and code until it
 * is closed. The collector closes a forgotten one, but late.
 *
 * <pre>{@code
 * try (Model model = Model.load(Path.of("resnet50.onnx"), Device.cuda(0), Precision.FP16)) {
 *     float[] scores = model.run(Tensor.of(pixels, 1, 3, 224, 224)).tensor(0).toFloatArray();
 * }
 * }</pre>
 */
public final class Model implements AutoCloseable {
    private final LoadOptions options;
    private final Program program;
    private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
    private final Ownership ownership;
    private final IdlePool<Session> idle = new IdlePool<>(Session::close);
    private boolean closed;

    private Model(Source source, LoadOptions options, boolean watched) {
        this.options = options;
        this.program = new Program(source, options, watched);
        this.ownership = new Ownership(this, program::close);
    }

    /** Loads a model for the CPU. The format is recognised by the file's content. */
    public static Model load(Path file) {
        return load(file, Device.cpu());
    }

    public static Model load(Path file, Device device) {
        return load(file, LoadOptions.on(device));
    }

    public static Model load(Path file, Device device, Precision precision) {
        return load(file, LoadOptions.on(device).withPrecision(precision));
    }

    public static Model load(Path file, LoadOptions options) {
        return Failures.translated(() -> {
            try (var _ = Providers.of(options.device()).prepare(ModelFiles.size(file))) {
                return new Model(ModelFiles.open(file, options.limits()), options, false);
            }
        });
    }

    /** Compiles a graph that is defined in code, and takes over closing it. */
    public static Model compile(Source source, LoadOptions options) {
        return Failures.translated(() -> new Model(source, options, false));
    }

    /** A model that knows where the output of each node lies. */
    static Model watched(Path file, LoadOptions options) {
        return Failures.translated(() -> new Model(ModelFiles.open(file, options.limits()), options, true));
    }

    Program program() {
        return program;
    }

    /**
     * Times the candidate GPU kernels of each layer inside the whole network, on inputs like those that it will get, and
     * saves the fastest in the kernel cache. Models that are loaded afterwards use them; those that are loaded already
     * keep their kernels. The CPU has nothing to tune.
     */
    public static void tune(Path file, LoadOptions options, Value... inputs) {
        try (Model model = load(file, options.forTuning())) {
            model.run(inputs);
        }
    }

    public Device device() {
        return options.device();
    }

    public Limits limits() {
        return options.limits();
    }

    public List<Port> inputs() {
        return method().inputs();
    }

    public List<Port> outputs() {
        return method().outputs();
    }

    /** What this holds on its device: weights, its sessions' working memory, and open tensors that it has returned. */
    public MemoryUse memory() {
        return MemoryUse.of(program.memory());
    }

    /**
     * The kernels and the host's steps that the nodes have been fused into, for the inputs that the file declares. It
     * is empty if the file leaves their types or ranks open; {@link #profile} shows the steps of any call.
     */
    public List<PlanStep> plan() {
        return whileOpen(() -> program.plan(method()));
    }

    /** Everything that {@link #call} takes. */
    public List<Method> methods() {
        return program.methods();
    }

    Method method() {
        return method(options.method());
    }

    Method method(String name) {
        return program.method(name);
    }

    /** The float type that an input most likely has if its port declares none: that of the weights. */
    public ElementType floatType() {
        return program.floatType();
    }

    /**
     * Runs on inputs in the model's order. They are only read, and only until this returns. A model that keeps state
     * starts every such call from the state in its file; use a {@link Session} to carry it from call to call.
     */
    public Outputs run(Value... inputs) {
        return withSession(session -> session.run(inputs));
    }

    public Outputs run(Map<String, ? extends Value> inputs) {
        return withSession(session -> session.run(inputs));
    }

    /** Runs one of {@link #methods}, on the terms of {@link #run(Value...)}. */
    public Outputs call(String method, Value... inputs) {
        return withSession(session -> session.call(method, inputs));
    }

    /**
     * Runs on tensors that are on the device already, and leaves the finished results there. A PyTorch model that takes
     * one list gets the tensors as that list, and its nested results come as {@link Outputs#flattened} names them.
     */
    public DeviceOutputs run(DeviceTensor first, DeviceTensor... others) {
        return withSession(session -> session.run(first, others));
    }

    /**
     * Runs so many times on the terms of {@link #run(Value...)}, and returns the median time of each step. Warm the
     * model first. Steps are timed one by one, so on a GPU, where they otherwise overlap, their sum exceeds a call's time.
     */
    public Profile profile(int calls, Value... inputs) {
        if (calls < 1) {
            throw new IllegalArgumentException("expected 1 or more calls, but found " + calls);
        }
        return withSession(session -> Profile.median(
                Stream.generate(() -> session.profile(inputs)).limit(calls).toList()));
    }

    /** Copies a tensor to this model's device. */
    public DeviceTensor upload(Tensor tensor) {
        return whileOpen(() -> new DeviceTensor(device(), program.upload(tensor)));
    }

    /** A session of the caller's own, which keeps a model's state. A model without state needs none. */
    public Session newSession() {
        return newSession(true);
    }

    private Session newSession(boolean keepsState) {
        return whileOpen(() -> new Session(this, program.newRunner(), keepsState));
    }

    private <T> T withSession(Function<Session, T> call) {
        Session pooled = idle.take();
        Session session = pooled != null ? pooled : newSession(false);
        try {
            return call.apply(session);
        } finally {
            idle.giveBack(session, System.nanoTime());
        }
    }

    /** Runs a call within the time-out. */
    <T> T inTime(Supplier<T> call) {
        Duration timeout = options.limits().timeout().orElse(null);
        return timeout == null ? whileOpen(call) : new Stop(timeout).during(() -> whileOpen(call));
    }

    private <T> T whileOpen(Supplier<T> action) {
        lock.readLock().lock();
        try {
            if (closed) {
                throw new IllegalStateException("the model is closed");
            }
            return Failures.translated(() -> {
                Stop.check();
                return action.get();
            });
        } finally {
            lock.readLock().unlock();
            Reference.reachabilityFence(this);
        }
    }

    /** Waits for running calls, then frees everything, sessions included. Results stay valid. */
    @Override
    public void close() {
        lock.writeLock().lock();
        try {
            closed = true;
            ownership.close();
        } finally {
            lock.writeLock().unlock();
        }
    }
}
