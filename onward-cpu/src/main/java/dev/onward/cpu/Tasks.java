package dev.onward.cpu;

/** Pieces of work that may run in any order and on any thread. */
@FunctionalInterface
interface Tasks {
    /** Runs one task. No two threads that are at work together have the same {@code thread}; the caller's is 0. */
    void run(int task, int thread);
}
