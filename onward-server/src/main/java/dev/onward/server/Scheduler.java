package dev.onward.server;

import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs one model's requests on its workers. A worker takes the oldest request and every waiting one that fits into a
 * batch with it, so a request never waits for company and batches grow with the load.
 */
final class Scheduler implements AutoCloseable {
    /** A call of the model. */
    interface Call {
        Map<String, Tensor> run(Map<String, Value> inputs, Deadline deadline);
    }

    private final ServedModel model;
    private final Call call;
    private final Metrics metrics;
    private final Deque<Job> waiting = new ArrayDeque<>();
    private final List<Thread> workers = new ArrayList<>();
    private boolean closed;

    Scheduler(ServedModel model, Call call, int workerCount, Metrics metrics) {
        this.model = model;
        this.call = call;
        this.metrics = metrics;
        for (int i = 0; i < workerCount; i++) {
            workers.add(Thread.ofPlatform().name("onward-serve-" + model.name()).start(this::work));
        }
    }

    /** Returns or throws only once nothing reads the inputs any more. */
    Map<String, Tensor> run(Map<String, Value> inputs, Deadline deadline) {
        Job job = new Job(inputs, deadline);
        synchronized (this) {
            waiting.add(job);
            metrics.queued(model.name());
            notifyAll();
        }
        try {
            return job.results.get(deadline.nanosLeft(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException _) {
            return outcome(job);
        } catch (TimeoutException | InterruptedException _) {
            synchronized (this) {
                if (waiting.remove(job)) {
                    metrics.waited(model.name(), job.queuedAt);
                    throw deadline.missed();
                }
            }
            return outcome(job);
        }
    }

    private static Map<String, Tensor> outcome(Job job) {
        try {
            return job.results.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private void work() {
        for (List<Job> jobs = next(); !jobs.isEmpty(); jobs = next()) {
            jobs.forEach(job -> metrics.waited(model.name(), job.queuedAt));
            execute(jobs);
        }
    }

    /** Waits for work, and returns none once this is closed. */
    private synchronized List<Job> next() {
        while (waiting.isEmpty()) {
            if (closed) {
                return List.of();
            }
            try {
                wait();
            } catch (InterruptedException _) {
                // Only closing ends a worker.
            }
        }
        Job first = waiting.remove();
        List<Job> jobs = withCompany(first, model.batchRows());
        long rows = jobs.stream().mapToLong(job -> job.rows).sum();
        if (jobs.size() > 1 && model.worthTaking((int) rows) < rows) {
            jobs = withCompany(first, model.worthTaking((int) rows));
        }
        jobs.subList(1, jobs.size()).forEach(waiting::remove);
        return jobs;
    }

    /** A job and the waiting ones that fit into so many rows with it. */
    private List<Job> withCompany(Job first, int rows) {
        List<Job> jobs = new ArrayList<>(List.of(first));
        long room = rows - first.rows;
        for (Iterator<Job> others = waiting.iterator(); model.batches() && room > 0 && others.hasNext(); ) {
            Job other = others.next();
            if (other.rows <= room && other.canJoin(first)) {
                jobs.add(other);
                room -= other.rows;
            }
        }
        return jobs;
    }

    /** A batch that fails runs again one request at a time, so that only the bad ones fail. */
    private void execute(List<Job> jobs) {
        try {
            List<Map<String, Tensor>> results = results(jobs);
            for (int i = 0; i < jobs.size(); i++) {
                jobs.get(i).results.complete(results.get(i));
            }
        } catch (RuntimeException | Error e) {
            if (jobs.size() == 1) {
                jobs.getFirst().results.completeExceptionally(e);
            } else {
                jobs.forEach(job -> execute(List.of(job)));
            }
        }
    }

    private List<Map<String, Tensor>> results(List<Job> jobs) {
        Job first = jobs.getFirst();
        Deadline deadline = first.deadline;
        long rows = 0;
        for (Job job : jobs) {
            deadline = job.deadline.nanosLeft() < deadline.nanosLeft() ? job.deadline : deadline;
            rows += job.rows;
        }
        if (deadline.nanosLeft() <= 0) {
            throw deadline.missed();
        }
        long start = System.nanoTime();
        try {
            if (!model.batches() || rows == 0 || rows > model.batchRows()) {
                return List.of(call.run(first.inputs, deadline));
            }
            int padded = model.padded((int) rows);
            Map<String, Value> inputs = padded == first.rows ? first.inputs : Batch.join(jobs, padded);
            return Batch.part(call.run(inputs, deadline), jobs, padded);
        } finally {
            metrics.ran(model.name(), jobs.size(), start);
        }
    }

    /** Lets the workers finish what is waiting. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
            notifyAll();
        }
        try {
            for (Thread worker : workers) {
                worker.join();
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
