package dev.onward.backend;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** An ordered queue of work, used by one thread at a time. */
public interface Stream extends AutoCloseable {
    /** The source may be reused once this returns. */
    void upload(MemorySegment source, long address);

    /**
     * Uploads only some stretches. What lies between them is arbitrary afterwards. The source may be read until the next
     * {@link #finish}.
     */
    default void upload(HostBytes source, Stretches stretches, long address) {
        stretches.between(
                0,
                source.size(),
                (offset, bytes) -> source.slices(offset, bytes, (slice, at) -> upload(slice, address + at)));
    }

    /** Waits for all earlier work, as {@link #finish} does, and for the copy. */
    void download(long address, MemorySegment target);

    /** Copies {@code rows} stretches of {@code bytes} bytes that lie back to back, to places {@code pitch} apart. */
    void spread(long from, long to, long bytes, long rows, long pitch);

    /** Joins launches into one, which owns them and may get faster when it is run repeatedly. */
    Launch sequence(List<Launch> launches);

    /**
     * Is told of each launch of a coming {@link #sequence} as soon as it exists. A stream that works beside the host may
     * start it, and then leaves it out of that sequence's first run.
     *
     * @param position in the sequence; 0 forgets any earlier one that was never completed
     */
    default void announce(Launch launch, int position) {}

    /** Runs launches in order, waits for them, and returns the nanoseconds that each took. */
    long[] time(List<Launch> launches);

    /** Waits for all work, and throws if a kernel failed. The stream stays usable. */
    void finish();

    @Override
    void close();
}
