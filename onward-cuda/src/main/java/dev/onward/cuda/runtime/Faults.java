package dev.onward.cuda.runtime;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The messages of a model's kernels, by the codes that they leave for the host. 0 means that none has failed. */
public final class Faults {
    private final Map<Integer, String> messages = new HashMap<>();
    private int next = 1;

    /** Returns the code of the first; the others follow it. */
    public synchronized int add(List<String> more) {
        int first = next;
        more.forEach(message -> messages.put(next++, message));
        return first;
    }

    public synchronized void removeAll(List<Integer> codes) {
        codes.forEach(messages::remove);
    }

    synchronized String message(int code) {
        return messages.getOrDefault(code, "a kernel failed");
    }
}
