package dev.onward.server;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.eclipse.jetty.http.HttpStatus;

/** Joins requests along their first axis, and parts the results again. */
final class Batch {
    private Batch() {}

    /** The joined inputs, which read the jobs' memory. Rows beyond those of the jobs repeat the first. */
    static Map<String, Value> join(List<Job> jobs, int rows) {
        int padding = rows - (int) jobs.stream().mapToLong(job -> job.rows).sum();
        Map<String, Value> joined = new HashMap<>();
        for (String name : jobs.getFirst().inputs.keySet()) {
            List<Tensor> parts = new ArrayList<>();
            jobs.forEach(job -> parts.add(job.input(name)));
            parts.addAll(Collections.nCopies(padding, slice(parts.getFirst(), 0, 1)));
            joined.put(name, Tensor.concatenate(parts));
        }
        return joined;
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
