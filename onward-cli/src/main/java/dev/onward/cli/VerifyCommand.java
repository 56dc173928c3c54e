package dev.onward.cli;

import dev.onward.LoadOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "verify", description = "Runs cases in ONNX's test layout, and compares with their expected outputs.")
final class VerifyCommand extends Subcommand {
    @Parameters(
            arity = "1..*",
            paramLabel = "CASE_DIR",
            description = "A folder with model.* and test_data_set_N/, or a folder of such folders.")
    List<Path> folders = new ArrayList<>();

    @Option(
            names = "--relative-l2",
            paramLabel = "ERROR",
            description = "Judge each float output by its relative L2 error, whatever its case states.")
    @Nullable
    Double relativeL2;

    @Option(names = "--jobs", paramLabel = "N", description = "Cases at once. The default is one for each thread.")
    @Nullable
    Integer jobs;

    @Option(
            names = {"-v", "--verbose"},
            description = "Also list the cases that pass, with their time and largest relative L2 error.")
    boolean verbose;

    @Override
    public Integer call() throws InterruptedException {
        LoadOptions whole = loadOptions();
        if (jobs != null && jobs < 1) {
            throw wrongCall("expected at least 1 job, but found " + jobs);
        }
        if (relativeL2 != null && !(relativeL2 >= 0)) {
            throw wrongCall("expected a relative L2 error of at least 0, but found " + relativeL2);
        }
        List<TestCase> cases = folders.stream()
                .flatMap(folder -> TestCase.under(folder).stream())
                .toList();
        int workers = Math.min(cases.size(), jobs == null ? whole.threads() : jobs);
        LoadOptions options = whole.withThreads(Math.max(1, whole.threads() / workers));
        int failed = 0;
        try (ExecutorService pool = Executors.newFixedThreadPool(workers)) {
            List<Future<String>> results = cases.stream()
                    .map(one -> pool.submit(() -> run(one, options)))
                    .toList();
            for (int i = 0; i < cases.size(); i++) {
                failed += report(cases.get(i), results.get(i)) ? 0 : 1;
            }
        }
        out().println((cases.size() - failed) + " passed, " + failed + " failed");
        return failed == 0 ? 0 : 1;
    }

    private String run(TestCase one, LoadOptions options) {
        long start = System.nanoTime();
        double error = one.verify(options, relativeL2 == null ? one.tolerance() : new Tolerance.RelativeL2(relativeL2));
        return String.format(Locale.ROOT, "%.2f s, relative L2 error %.1e", (System.nanoTime() - start) / 1e9, error);
    }

    private boolean report(TestCase one, Future<String> result) throws InterruptedException {
        try {
            String details = result.get();
            if (verbose) {
                out().println("ok   " + one.folder() + ": " + details);
            }
            return true;
        } catch (ExecutionException e) {
            Throwable cause = e.getCause() == null ? e : e.getCause();
            out().println("FAIL " + one.folder() + ": " + Main.describe(cause).replaceAll("\\s*\\R\\s*", " "));
            ((Main) spec.root().userObject()).trace(cause, err());
            return false;
        }
    }
}
