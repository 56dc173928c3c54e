package dev.onward.cli;

import java.io.PrintWriter;
import java.util.Optional;
import me.tongfei.progressbar.ProgressBar;

/** A progress bar over images that keeps below whatever is printed. A log gets a line of it every few seconds. */
final class ImageProgress implements AutoCloseable {

    private static final String ERASE = "\r" + " ".repeat(DownloadBar.WIDTH) + "\r";

    private final boolean terminal = DownloadBar.isTerminal();
    private final PrintWriter err;
    private final Optional<ProgressBar> bar;
    private String shown = "";

    ImageProgress(int count, PrintWriter err) {
        this.err = err;
        this.bar = count == 1
                ? Optional.empty()
                : Optional.of(DownloadBar.builder(terminal, this::show)
                        .setTaskName("images")
                        .setInitialMax(count)
                        .build());
    }

    private synchronized void show(String line) {
        shown = line;
        err.printf(terminal ? "\r%s" : "%s%n", line);
    }

    void step(Runnable print) {
        synchronized (this) {
            boolean visible = terminal && !shown.isEmpty();
            err.printf(visible ? ERASE : "");
            print.run();
            err.printf("%s", visible ? shown : "");
        }
        bar.ifPresent(ProgressBar::step);
    }

    @Override
    public void close() {
        bar.ifPresent(ProgressBar::close);
        if (terminal && bar.isPresent()) {
            err.println();
        }
    }
}
