package dev.onward;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How to load a model. Start from {@link #on}; each {@code with} method returns a changed copy. */
public final class LoadOptions {
    private static final int MOST_THREADS = 1024;

    private final Device device;
    private Precision precision = Precision.MODEL;
    private int threads = Runtime.getRuntime().availableProcessors();
    private List<Map<String, List<Long>>> shapes = List.of();
    private String method = Method.FORWARD;
    private Limits limits = Limits.DEFAULT;
    private boolean passes = true;
    private boolean fixedSizes = true;
    private boolean tunes;

    private LoadOptions(Device device) {
        this.device = device;
    }

    public static LoadOptions on(Device device) {
        return new LoadOptions(device);
    }

    private LoadOptions copy() {
        LoadOptions copy = new LoadOptions(device);
        copy.precision = precision;
        copy.threads = threads;
        copy.shapes = shapes;
        copy.method = method;
        copy.limits = limits;
        copy.passes = passes;
        copy.fixedSizes = fixedSizes;
        copy.tunes = tunes;
        return copy;
    }

    public LoadOptions withPrecision(Precision value) {
        LoadOptions copy = copy();
        copy.precision = value;
        return copy;
    }

    /** The threads that one call may use on the CPU. The default is the processors that the JVM may use. */
    public LoadOptions withThreads(int count) {
        if (count < 1 || count > MOST_THREADS) {
            throw new IllegalArgumentException("expected 1 to " + MOST_THREADS + " threads, but found " + count);
        }
        LoadOptions copy = copy();
        copy.threads = count;
        return copy;
    }

    /**
     * Also compiles for these exact shapes, by input name. This may be repeated. Other shapes still run, with no
     * compiling, on kernels that take their sizes as arguments.
     */
    public LoadOptions withShapes(Map<String, List<Long>> inputShapes) {
        List<Map<String, List<Long>>> more = new ArrayList<>(shapes);
        more.add(Map.copyOf(inputShapes));
        LoadOptions copy = copy();
        copy.shapes = List.copyOf(more);
        return copy;
    }

    /** The method that {@code run} calls, for a TorchScript module that has more than {@code forward}. */
    public LoadOptions withMethod(String name) {
        LoadOptions copy = copy();
        copy.method = name;
        return copy;
    }

    /** What the model may ask for while it loads and runs. The default is {@link Limits#DEFAULT}. */
    public LoadOptions withLimits(Limits value) {
        LoadOptions copy = copy();
        copy.limits = value;
        return copy;
    }

    /** With false, nothing is fused or folded. This is for finding faults. */
    public LoadOptions withPasses(boolean enabled) {
        LoadOptions copy = copy();
        copy.passes = enabled;
        return copy;
    }

    /** With false, the input sizes that the file fixes are treated as free. */
    public LoadOptions withFixedSizes(boolean enabled) {
        LoadOptions copy = copy();
        copy.fixedSizes = enabled;
        return copy;
    }

    LoadOptions forTuning() {
        LoadOptions copy = copy();
        copy.tunes = true;
        return copy;
    }

    /** Whether these are the options of a model that {@link Model#tune} has loaded for itself. */
    public boolean tunes() {
        return tunes;
    }

    public Device device() {
        return device;
    }

    public Precision precision() {
        return precision;
    }

    public int threads() {
        return threads;
    }

    public List<Map<String, List<Long>>> shapes() {
        return shapes;
    }

    public String method() {
        return method;
    }

    public Limits limits() {
        return limits;
    }

    public boolean passes() {
        return passes;
    }

    public boolean fixedSizes() {
        return fixedSizes;
    }
}
