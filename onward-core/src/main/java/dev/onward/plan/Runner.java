package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Runs a program's calls for one session, one at a time. */
public final class Runner implements AutoCloseable {
    private final Program program;
    private final Compiler compiler;
    private final Workspace workspace;

    Runner(Program program, Compiler compiler) {
        this.program = program;
        this.compiler = compiler;
        this.workspace = new Workspace(compiler.backend);
    }

    public List<Value> run(List<Value> inputs) {
        try (Execution execution = new Execution(workspace, compiler)) {
            List<Datum> data = new ArrayList<>();
            for (Value input : inputs) {
                data.add(execution.transfers().upload(input));
            }
            List<Value> outputs = new ArrayList<>();
            for (Datum result : execution.run(program.acquirePlan(data), data)) {
                outputs.add(execution.transfers().download(result));
            }
            return outputs;
        }
    }

    /** Runs on tensors in device memory. The results are finished, and each owns its memory. */
    public List<Resident> runResident(List<Resident> inputs) {
        List<Datum> data = new ArrayList<>();
        try {
            inputs.forEach(input -> data.add(input.acquire()));
            try (Execution execution = new Execution(workspace, compiler)) {
                List<Datum.Array> results = separate(execution.run(program.acquirePlan(data), data), execution);
                workspace.stream().finish();
                return results.stream().map(this::detach).toList();
            }
        } finally {
            inputs.subList(0, data.size()).forEach(Resident::release);
        }
    }

    /** Copies any result that is an input, a constant or another result. */
    private List<Datum.Array> separate(List<Datum> results, Execution execution) {
        List<Datum.Array> arrays = new ArrayList<>();
        Set<Chunk> taken = new HashSet<>();
        for (Datum result : results) {
            if (!(result instanceof Datum.Array array) || array.type == ElementType.STRING) {
                throw new OnwardException(
                        "the output '" + program.outputs().get(arrays.size()).name()
                                + "' is not a numeric tensor, so it cannot stay on the device; run on host tensors instead");
            }
            arrays.add(
                    array.chunk.isPooled() && taken.add(array.chunk)
                            ? array
                            : execution.transfers().duplicate(array));
        }
        return arrays;
    }

    private Resident detach(Datum.Array array) {
        ChunkPool pool = workspace.pool();
        Chunk chunk = array.chunk;
        pool.detach(chunk);
        return new Resident(
                compiler.backend.memory(), chunk.address, array.type, array.shape, () -> pool.giveBack(chunk));
    }

    @Override
    public void close() {
        workspace.close();
    }
}
