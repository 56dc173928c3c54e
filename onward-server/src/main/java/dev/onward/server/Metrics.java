package dev.onward.server;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;

/** Counts and times in Prometheus's text format. Labels hold only the names of served models, so they are bounded. */
final class Metrics {
    static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    private static final double[] SECONDS = {
        0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30
    };

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final Counter requests = Counter.builder()
            .name("onward_requests_total")
            .help("Inference requests, by their HTTP status")
            .labelNames("model", "status")
            .withoutExemplars()
            .register(registry);
    private final Gauge waiting = Gauge.builder()
            .name("onward_requests_waiting")
            .help("Requests that have arrived whole and wait for a worker")
            .labelNames("model")
            .withoutExemplars()
            .register(registry);
    private final Histogram answers =
            histogram("onward_request_seconds", "From a request's arrival to its answer, if it succeeds", SECONDS);
    private final Histogram waits = histogram("onward_queue_seconds", "How long a request waits for a worker", SECONDS);
    private final Histogram runs = histogram("onward_run_seconds", "One call of the model", SECONDS);
    private final Histogram batches =
            histogram("onward_batch_requests", "The requests in one call", 1, 2, 4, 8, 16, 32, 64, 128);

    Metrics(List<ServedModel> models, Admission admission) {
        GaugeWithCallback.builder()
                .name("onward_requests_held")
                .help("Requests that are accepted and not yet answered")
                .labelNames("model")
                .callback(gauge -> models.forEach(model -> gauge.call(admission.held(model.name()), model.name())))
                .register(registry);
        GaugeWithCallback.builder()
                .name("onward_request_memory_bytes")
                .help("The memory that accepted requests and their answers hold")
                .callback(gauge -> gauge.call((double) admission.heldBytes()))
                .register(registry);
    }

    private Histogram histogram(String name, String help, double... bounds) {
        return Histogram.builder()
                .name(name)
                .help(help)
                .labelNames("model")
                .classicOnly()
                .classicUpperBounds(bounds)
                .withoutExemplars()
                .register(registry);
    }

    void answered(String model, long arrival) {
        counted(model, 200);
        answers.labelValues(model).observe(secondsSince(arrival));
    }

    void counted(String model, int status) {
        requests.labelValues(model, Integer.toString(status)).inc();
    }

    void queued(String model) {
        waiting.labelValues(model).inc();
    }

    void waited(String model, long since) {
        waiting.labelValues(model).dec();
        waits.labelValues(model).observe(secondsSince(since));
    }

    void ran(String model, int requestCount, long since) {
        runs.labelValues(model).observe(secondsSince(since));
        batches.labelValues(model).observe(requestCount);
    }

    private static double secondsSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e9;
    }

    byte[] text() throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, registry.scrape());
        return text.toByteArray();
    }
}
