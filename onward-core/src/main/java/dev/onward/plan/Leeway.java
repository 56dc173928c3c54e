package dev.onward.plan;

/** How many more launches a session may remember for its long loops, each pass of which has its own. */
final class Leeway {
    private int left;
    private long call;

    Leeway(int launches) {
        left = launches;
    }

    void beginCall() {
        call++;
    }

    long call() {
        return call;
    }

    boolean take(int launches) {
        boolean granted = launches <= left;
        left -= granted ? launches : 0;
        return granted;
    }

    void giveBack(int launches) {
        left += launches;
    }
}
