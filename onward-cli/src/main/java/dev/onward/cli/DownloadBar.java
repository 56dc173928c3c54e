package dev.onward.cli;

import dev.onward.formats.hub.Hub;
import java.io.Console;
import java.io.PrintWriter;
import java.util.Optional;
import java.util.function.Consumer;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** Shows a download: redrawn in place on a terminal, and as a line every few seconds in a log. */
final class DownloadBar implements Hub.Transfer {
    static final int WIDTH = 79;

    private final PrintWriter err;
    private final boolean terminal = isTerminal();
    private final ProgressBar bar;

    DownloadBar(String path, long size, PrintWriter err) {
        this.err = err;
        boolean small = size >= 0 && size < 10_000_000;
        this.bar = builder(terminal, line -> err.printf(terminal ? "\r%s" : "%s%n", line))
                .setTaskName(path.substring(path.lastIndexOf('/') + 1))
                .setInitialMax(size)
                .setUnit(small ? " kB" : " MB", small ? 1000 : 1_000_000)
                .build();
    }

    static boolean isTerminal() {
        return Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent();
    }

    /** The style of every bar. */
    static ProgressBarBuilder builder(boolean terminal, Consumer<String> show) {
        return new ProgressBarBuilder()
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(terminal ? 100 : 5000)
                // A stated width keeps the library from asking the terminal, which takes native code.
                .setConsumer(new DelegatingProgressBarConsumer(show, WIDTH));
    }

    @Override
    public void reached(long bytes) {
        bar.stepTo(bytes);
    }

    @Override
    public void close() {
        bar.close();
        if (terminal) {
            err.println();
        }
    }
}
