package dev.onward.cpu;

/** An object that one thread writes to often. Its fields follow a cache line of padding, which parts them from another's. */
@SuppressWarnings("unused")
abstract class Apart {
    // The JVM would fill a gap behind the header with a field of the subclass.
    private int gap;
    private long first;
    private long second;
    private long third;
    private long fourth;
    private long fifth;
    private long sixth;
    private long seventh;
    private long eighth;
}
