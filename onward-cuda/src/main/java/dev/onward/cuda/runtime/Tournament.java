package dev.onward.cuda.runtime;

import dev.onward.backend.Launch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Tunes a run of launches, one layer after another, and saves the winners. The fastest kernel alone is often not the
 * fastest between its neighbours, so each candidate is timed in its place, after everything before it has run.
 */
final class Tournament implements Launch {
    private static final int NEIGHBOURS = 2;

    /** How many candidates enter each round, and how often each then runs. */
    private static final int[][] ROUNDS = {{Integer.MAX_VALUE, 3}, {6, 6}, {2, 12}};

    /** A short graph runs this many times as often, since its differences are smaller. */
    private static final int MORE_IF_SHORT = 3;

    private static final long SHORT_NANOS = 400_000;

    private static final long LONGEST_REPEATED_NANOS = 2_000_000_000;

    private final CudaStream stream;
    private final List<Launch> launches;
    private final Map<String, String> winners = new LinkedHashMap<>();

    private record Entry(String name, long graph, List<Long> nanos) {
        long median() {
            return nanos.stream().sorted().toList().get(nanos.size() / 2);
        }
    }

    Tournament(CudaStream stream, List<Launch> launches) {
        this.stream = stream;
        this.launches = launches;
    }

    @Override
    public void run() {
        if (winners.isEmpty()) {
            long start = System.nanoTime();
            holdAll();
            // A layer's best tile depends on its neighbours', most of all at small batches, where a pass is quick.
            if (System.nanoTime() - start < LONGEST_REPEATED_NANOS) {
                holdAll();
            }
        }
        launches.forEach(launch -> chosen(launch).run());
    }

    private void holdAll() {
        Set<String> held = new HashSet<>();
        for (int at = 0; at < launches.size(); at++) {
            if (launches.get(at) instanceof Contest contest && held.add(contest.layer())) {
                String winner = hold(contest, at);
                winners.put(contest.layer(), winner);
                contest.choices().save(Map.of(contest.layer(), winner));
            }
        }
    }

    private KernelLaunch chosen(Launch launch) {
        return launch instanceof Contest contest
                ? contest.entries()
                        .getOrDefault(
                                winners.get(contest.layer()),
                                contest.entries().firstEntry().getValue())
                : (KernelLaunch) launch;
    }

    private String hold(Contest contest, int first) {
        int last = IntStream.range(first, launches.size())
                .filter(at -> launches.get(at) instanceof Contest other
                        && other.layer().equals(contest.layer()))
                .max()
                .orElseThrow();
        List<Entry> all = new ArrayList<>();
        try (Stopwatch stopwatch = new Stopwatch(stream, 2)) {
            for (String name : contest.entries().keySet()) {
                winners.put(contest.layer(), name);
                long graph = Graphs.capture(stream, () -> {
                    int start = Math.max(0, first - NEIGHBOURS);
                    queue(0, start);
                    stopwatch.mark(0);
                    queue(start, Math.min(launches.size(), last + 1 + NEIGHBOURS));
                    stopwatch.mark(1);
                });
                all.add(new Entry(name, graph, new ArrayList<>()));
            }
            return race(all, stopwatch);
        } finally {
            all.forEach(entry -> stream.gpu().call("cuGraphExecDestroy", entry.graph));
        }
    }

    private void queue(int from, int to) {
        Replay.launchEach(
                stream, launches.subList(from, to).stream().map(this::chosen).toList());
    }

    /** Candidates take turns, because the clock rate drifts with the load. */
    private String race(List<Entry> all, Stopwatch stopwatch) {
        all.forEach(entry -> time(entry, stopwatch));
        long start = System.nanoTime();
        time(all.getFirst(), stopwatch);
        int more = System.nanoTime() - start < SHORT_NANOS ? MORE_IF_SHORT : 1;
        List<Entry> left = all;
        for (int[] round : ROUNDS) {
            left = left.subList(0, Math.min(left.size(), round[0]));
            left.forEach(entry -> entry.nanos.clear());
            for (int turn = 0; turn < round[1] * more; turn++) {
                left.forEach(entry -> entry.nanos.add(time(entry, stopwatch)));
            }
            left = left.stream().sorted(Comparator.comparingLong(Entry::median)).toList();
        }
        return left.getFirst().name;
    }

    private long time(Entry entry, Stopwatch stopwatch) {
        stream.gpu().call("cuGraphLaunch", entry.graph, stream.handle());
        stream.finish();
        return stopwatch.nanosAfter(0);
    }
}
