package dev.onward.cli;

import dev.onward.formats.hub.Hub;
import java.io.Console;
import java.io.PrintWriter;
import java.util.Optional;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** Shows a download: redrawn in place on a terminal, and as a line every few seconds in a log. */
final class DownloadBar implements Hub.Transfer {
    private static final int WIDTH = 79;

    private final PrintWriter err;
    private final boolean terminal =
            Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent();
    private final ProgressBar bar;

    DownloadBar(String path, long size, PrintWriter err) {
        this.err = err;
        boolean small = size >= 0 && size < 10_000_000;
        this.bar = new ProgressBarBuilder()
                .setTaskName(path.substring(path.lastIndexOf('/') + 1))
                .setInitialMax(size)
                .setUnit(small ? " kB" : " MB", small ? 1000 : 1_000_000)
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(terminal ? 100 : 5000)
                // A stated width keeps the library from asking the terminal, which takes native code.
                .setConsumer(
                        new DelegatingProgressBarConsumer(line -> err.printf(terminal ? "\r%s" : "%s%n", line), WIDTH))
                .build();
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
