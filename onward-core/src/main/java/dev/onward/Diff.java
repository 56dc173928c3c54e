package dev.onward;

import dev.onward.plan.LayerComparison;
import dev.onward.plan.Tolerances;
import dev.onward.source.Excerpt;
import dev.onward.source.ModelFiles;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;

/**
 * One model on two devices or in two precisions, compared layer by layer. The tested side runs the very kernels that
 * {@link Model#run} would, and the reference runs each node on its own.
 *
 * <pre>{@code
 * LoadOptions tested = LoadOptions.on(Device.cuda(0)).withPrecision(Precision.FP16);
 * try (Diff diff = Diff.load(file, tested, LoadOptions.on(Device.cpu()))) {
 *     diff.run(input).first().ifPresent(layer -> System.out.println(layer.node()));
 * }
 * }</pre>
 */
public final class Diff implements AutoCloseable {
    private final Path file;
    private final LoadOptions testedOptions;
    private final LoadOptions referenceOptions;
    private final Model tested;
    private final Model reference;

    private Diff(Path file, LoadOptions testedOptions, LoadOptions referenceOptions) {
        this.file = file;
        this.testedOptions = testedOptions;
        this.referenceOptions = referenceOptions
                .withPasses(false)
                .withMethod(testedOptions.method())
                .withFixedSizes(testedOptions.fixedSizes());
        this.tested = Model.watched(file, testedOptions);
        try {
            this.reference = Model.watched(file, this.referenceOptions);
        } catch (RuntimeException | Error e) {
            tested.close();
            throw e;
        }
    }

    public static Diff load(Path file, LoadOptions tested, LoadOptions reference) {
        return new Diff(file, tested, reference);
    }

    /** The tested model, which this closes. */
    public Model model() {
        return tested;
    }

    /**
     * Compares with a tolerance that suits the coarsest type so far: a relative L2 error of 0.001 for fp32, 0.05 for
     * fp16 and tf32, and 0.25 for bf16 and below.
     */
    public Divergence run(Value... inputs) {
        return run(OptionalDouble.empty(), inputs);
    }

    /** Compares with one tolerance, on the relative L2 error, for all float tensors. */
    public Divergence run(double tolerance, Value... inputs) {
        if (!(tolerance >= 0 && Double.isFinite(tolerance))) {
            throw new IllegalArgumentException("expected a tolerance of 0 or more, but found " + tolerance);
        }
        return run(OptionalDouble.of(tolerance), inputs);
    }

    private synchronized Divergence run(OptionalDouble tolerance, Value[] inputs) {
        LayerComparison fused = compare(tested, tolerance, inputs);
        Optional<LayerError> first = fused.first();
        if (first.isPresent() && !first.get().fused().isEmpty() && testedOptions.passes()) {
            try (Model unfused = Model.watched(file, testedOptions.withPasses(false))) {
                first = fused.narrowedBy(compare(unfused, tolerance, inputs));
            }
        }
        return new Divergence(fused.layers(), first, fused.failure());
    }

    private LayerComparison compare(Model model, OptionalDouble tolerance, Value[] inputs) {
        LayerComparison comparison = new LayerComparison(
                new Tolerances(tolerance, List.of(testedOptions.precision(), referenceOptions.precision())));
        model.inTime(() -> comparison.runTested(model.program(), model.method(), List.of(inputs)));
        return reference.inTime(
                () -> comparison.runReference(reference.program(), reference.method(), List.of(inputs)));
    }

    /**
     * Saves a node of an ONNX model, with any that are fused with it, as a new folder in ONNX's test layout. The
     * inputs and the expected outputs are the reference's.
     */
    public void saveCase(LayerError layer, Path folder, Value... inputs) {
        Set<String> nodes = new HashSet<>(layer.fused());
        nodes.add(layer.node());
        Excerpt excerpt = new Excerpt(nodes, layer.tolerance(), source -> {
            try (Model model = Model.compile(source, referenceOptions)) {
                return model.run(inputs).values();
            }
        });
        Failures.translated(() -> {
            ModelFiles.format(file).saveCase(file, referenceOptions.limits(), excerpt, folder);
            return folder;
        });
    }

    @Override
    public void close() {
        try (tested) {
            reference.close();
        }
    }
}
