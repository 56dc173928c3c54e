package dev.onward.server;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.Value;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.eclipse.jetty.http.HttpStatus;

/** Joins requests along their first axis, and parts the results again. It belongs to one worker. */
final class Batch {
    /** From here on one core takes about as long to join a batch as a GPU to run it. */
    private static final int PARALLEL_BYTES = 2 << 20;

    private final Map<String, MemorySegment> buffers = new HashMap<>();

    /** The joined inputs, which are valid until the next call. Rows beyond those of the jobs repeat the first. */
    Map<String, Value> join(List<Job> jobs, int rows) {
        Map<String, Value> joined = new HashMap<>();
        for (String name : jobs.getFirst().inputs.keySet()) {
            List<Tensor> parts = new ArrayList<>();
            jobs.forEach(job -> parts.add(job.input(name)));
            for (long row = jobs.stream().mapToLong(job -> job.rows).sum(); row < rows; row++) {
                parts.add(slice(parts.getFirst(), 0, 1));
            }
            joined.put(name, concatenate(name, parts, rows));
        }
        return joined;
    }

    private Tensor concatenate(String name, List<Tensor> parts, int rows) {
        Tensor first = parts.getFirst();
        long[] shape = withRows(first, rows);
        if (first.type() == ElementType.STRING) {
            return Tensor.of(
                    parts.stream().flatMap(part -> part.strings().stream()).toList(), shape);
        }
        long[] starts = new long[parts.size() + 1];
        for (int i = 0; i < parts.size(); i++) {
            starts[i + 1] = starts[i] + parts.get(i).data().byteSize();
        }
        MemorySegment whole = buffer(name, starts[parts.size()]);
        IntStream indices = IntStream.range(0, parts.size());
        (whole.byteSize() < PARALLEL_BYTES ? indices : indices.parallel())
                .forEach(i -> whole.asSlice(starts[i]).copyFrom(parts.get(i).data()));
        return Tensor.wrap(first.type(), whole, shape);
    }

    private MemorySegment buffer(String name, long bytes) {
        MemorySegment buffer = buffers.get(name);
        if (buffer == null || buffer.byteSize() < bytes) {
            buffer = MemorySegment.ofArray(new long[Math.toIntExact(Math.ceilDiv(bytes, Long.BYTES))]);
            buffers.put(name, buffer);
        }
        return buffer.asSlice(0, bytes);
    }

    /** Lets go of the buffers, as after inputs that the model refused and whose names may be anything. */
    void clear() {
        buffers.clear();
    }

    /** Each job's rows of the results. */
    static List<Map<String, Tensor>> part(Map<String, Tensor> results, List<Job> jobs, int rows) {
        results.forEach((name, result) -> {
            if (result.rank() == 0 || result.size(0) != rows) {
                throw new Refusal(
                        HttpStatus.INTERNAL_SERVER_ERROR_500,
                        "the model cannot be batched: expected " + rows + " rows in the output '" + name
                                + "', but found " + result);
            }
        });
        List<Map<String, Tensor>> parts = new ArrayList<>();
        long start = 0;
        for (Job job : jobs) {
            Map<String, Tensor> own = new LinkedHashMap<>();
            for (var result : results.entrySet()) {
                own.put(result.getKey(), slice(result.getValue(), start, job.rows));
            }
            parts.add(own);
            start += job.rows;
        }
        return parts;
    }

    private static Tensor slice(Tensor tensor, long start, long rows) {
        long width = tensor.count() / tensor.size(0);
        long[] shape = withRows(tensor, rows);
        if (tensor.type() == ElementType.STRING) {
            return Tensor.of(tensor.strings().subList((int) (start * width), (int) ((start + rows) * width)), shape);
        }
        long rowBytes = width * tensor.type().bytes();
        return Tensor.wrap(tensor.type(), tensor.data().asSlice(start * rowBytes, rows * rowBytes), shape);
    }

    private static long[] withRows(Tensor tensor, long rows) {
        long[] shape = tensor.shape();
        shape[0] = rows;
        return shape;
    }
}
