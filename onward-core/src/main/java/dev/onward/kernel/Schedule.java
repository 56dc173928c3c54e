package dev.onward.kernel;

/** How a device wants an index space cut into tasks. */
public enum Schedule {
    /** A few threads, each running tasks that hold loops. */
    LOOPS,
    /** Very many threads: a task is a few elements, or one row that a team shares. */
    THREADS
}
