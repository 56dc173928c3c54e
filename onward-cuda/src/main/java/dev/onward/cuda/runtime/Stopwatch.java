package dev.onward.cuda.runtime;

import java.util.ArrayList;
import java.util.List;

/** Marks in a graph that is being captured, and the time between them once it has run. */
final class Stopwatch implements AutoCloseable {
    /** Makes the recording of an event a node of the graph, which can be timed. */
    private static final int EXTERNAL = 1;

    private final CudaStream stream;
    private final List<Long> events = new ArrayList<>();

    Stopwatch(CudaStream stream, int marks) {
        this.stream = stream;
        try {
            while (events.size() < marks) {
                events.add(stream.gpu().query("cuEventCreate", 0));
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    void mark(int number) {
        stream.gpu().call("cuEventRecordWithFlags", events.get(number), stream.handle(), EXTERNAL);
    }

    /** From a mark to the next. */
    long nanosAfter(int number) {
        int millis = (int) stream.gpu().query("cuEventElapsedTime", events.get(number), events.get(number + 1));
        return Math.round(1e6 * Float.intBitsToFloat(millis));
    }

    @Override
    public void close() {
        events.forEach(event -> stream.gpu().call("cuEventDestroy_v2", event));
    }
}
