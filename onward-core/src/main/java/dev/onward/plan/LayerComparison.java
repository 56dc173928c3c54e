package dev.onward.plan;

import dev.onward.LayerError;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps the tensors of a tested call, and compares them with those of a reference call as that yields them. */
public final class LayerComparison {
    /** Later iterations of loops are kept only up to here. An error in the others shows after the loop. */
    private static final long MOST_REPEATED_BYTES = 128 << 20;

    /** What keeping a tensor costs besides its elements. */
    private static final int OVERHEAD_BYTES = 1024;

    private record Kept(Tensor tensor, List<String> fused) {}

    /** An error, and how many tensors the reference had yielded before. */
    private record Placed(LayerError error, long position) {}

    private final Tolerances tolerances;
    private final Map<LayerReader.Key, Kept> kept = new HashMap<>();
    private final List<Placed> errors = new ArrayList<>();
    private List<Value> outputs = List.of();
    private Optional<String> failure = Optional.empty();
    private @Nullable Program tested;
    private long repeatedBytes;
    private long position;

    public LayerComparison(Tolerances tolerances) {
        this.tolerances = tolerances;
    }

    /** A failure is kept, since the layers before it may explain it. */
    public LayerComparison runTested(Program program, Method method, List<Value> inputs) {
        tested = program;
        try {
            outputs = program.watch(method, inputs, new LayerReader.Listener() {
                @Override
                public void restart() {
                    kept.clear();
                    repeatedBytes = 0;
                }

                @Override
                public void yielded(LayerReader.Key key, Provenance.Part part, Supplier<Tensor> read) {
                    keep(key, part, read);
                }
            });
        } catch (OnwardException e) {
            failure = Optional.of(String.valueOf(e.getMessage()));
        }
        return this;
    }

    private void keep(LayerReader.Key key, Provenance.Part part, Supplier<Tensor> read) {
        if (part.first() == part.end() || (key.repeat() > 0 && repeatedBytes > MOST_REPEATED_BYTES)) {
            return;
        }
        Tensor tensor = read.get();
        repeatedBytes += key.repeat() > 0 ? tensor.data().byteSize() + OVERHEAD_BYTES : 0;
        List<String> others = new ArrayList<>(List.of(part.origin()));
        others.addAll(part.fused());
        others.remove(key.output().origin());
        kept.put(key, new Kept(tensor, others));
    }

    public LayerComparison runReference(Program program, Method method, List<Value> inputs) {
        program.follow(Objects.requireNonNull(tested));
        List<Value> expected = program.watch(method, inputs, new LayerReader.Listener() {
            @Override
            public void restart() {
                errors.clear();
                position = 0;
            }

            @Override
            public void yielded(LayerReader.Key key, Provenance.Part part, Supplier<Tensor> read) {
                Kept found = kept.get(key);
                if (found != null) {
                    add(key.output().origin(), found.fused, read.get(), found.tensor);
                }
                position++;
            }
        });
        kept.clear();
        for (int i = 0; i < outputs.size(); i++) {
            compareOutput("output \"" + method.outputs().get(i).name() + "\"", expected.get(i), outputs.get(i));
        }
        return this;
    }

    private void compareOutput(String name, Value expected, Value found) {
        List<Tensor> wanted = expected.tensors();
        List<Tensor> actual = found.tensors();
        if (wanted.size() != actual.size()) {
            Deviation deviation = Deviation.beyondRounding("expected " + wanted.size() + " tensors");
            add(name, List.of(), actual.size() + " tensors", deviation, 0);
            return;
        }
        for (int i = 0; i < wanted.size(); i++) {
            add(name, List.of(), wanted.get(i), actual.get(i));
        }
    }

    private void add(String node, List<String> fused, Tensor expected, Tensor found) {
        tolerances.next(expected.type());
        add(node, fused, found.toString(), Deviation.of(expected, found), tolerances.next(found.type()));
    }

    private void add(String node, List<String> fused, String stored, Deviation deviation, double tolerance) {
        errors.add(new Placed(
                new LayerError(node, fused, stored, deviation.relativeL2(), tolerance, deviation.note()), position));
    }

    public List<LayerError> layers() {
        return errors.stream().map(Placed::error).toList();
    }

    public Optional<String> failure() {
        return failure;
    }

    public Optional<LayerError> first() {
        return firstPlaced().map(Placed::error);
    }

    private Optional<Placed> firstPlaced() {
        return errors.stream().filter(placed -> placed.error.partsWays()).findFirst();
    }

    /** The first error of a call without fusion, if that lies inside the kernel that first parts ways here. */
    public Optional<LayerError> narrowedBy(LayerComparison unfused) {
        return firstPlaced().map(kernel -> {
            int at = errors.indexOf(kernel);
            long lastGood = at == 0 ? -1 : errors.get(at - 1).position;
            return unfused.firstPlaced()
                    .filter(node -> node.position <= kernel.position)
                    .filter(node ->
                            node.position > lastGood || kernel.error.fused().contains(node.error.node()))
                    .orElse(kernel)
                    .error;
        });
    }
}
