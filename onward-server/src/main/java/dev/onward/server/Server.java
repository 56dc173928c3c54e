package dev.onward.server;

import dev.onward.OnwardException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.eclipse.jetty.io.ArrayByteBufferPool;
import org.eclipse.jetty.io.ByteBufferPool;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** An HTTP server for models. It takes its port when it is made, so that a taken one fails before a model loads. */
public final class Server implements AutoCloseable {
    /** Longer than a load balancer usually keeps an unused connection. */
    private static final Duration IDLE = Duration.ofMinutes(2);

    private static final int MOST_CONNECTIONS = 10_000;
    /** For sockets, health checks and refusals, besides a thread for each accepted request. */
    private static final int SPARE_THREADS = 64;

    /** An image then takes a few reads. Each may cost a trip through the selector, which is dearer than its copy. */
    private static final int READ_BYTES = 1 << 18;

    private final ServerOptions options;
    private final Admission admission;
    private final QueuedThreadPool threads = new QueuedThreadPool();
    private final org.eclipse.jetty.server.Server jetty =
            new org.eclipse.jetty.server.Server(threads, null, new ArrayByteBufferPool(0, -1, READ_BYTES));
    private final ServerConnector connector;
    private final Map<String, Endpoint> endpoints = new LinkedHashMap<>();
    private final URI uri;

    public Server(ServerOptions options) {
        this.options = options;
        this.admission = new Admission(options.queue(), options.memoryBytes());
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        http.setInputBufferSize(READ_BYTES);
        InetSocketAddress address = options.address();
        String host = address.getAddress().getHostAddress();
        connector = new ServerConnector(jetty, new HttpConnectionFactory(http));
        connector.setHost(host);
        connector.setPort(address.getPort());
        connector.setIdleTimeout(IDLE.toMillis());
        connector.setAcceptQueueSize(1024);
        try {
            connector.open();
        } catch (IOException e) {
            String reason = Objects.requireNonNullElse(e.getCause(), e).getMessage();
            throw new OnwardException("cannot listen on port " + address.getPort() + " of " + host + ": " + reason, e);
        }
        uri = URI.create("http://" + HostPort.normalizeHost(host) + ":" + connector.getLocalPort());
    }

    /** Starts answering. The caller closes the models after the server. */
    public void serve(List<ServedModel> models) {
        Metrics metrics = new Metrics(models, admission);
        ByteBufferPool bodies = new ArrayByteBufferPool.Quadratic(
                1 << 12, Integer.highestOneBit(options.bodyBytes()), -1, options.memoryBytes() / 2, -1);
        for (ServedModel model : models) {
            endpoints.put(model.name(), new Endpoint(model, options, admission, metrics, bodies));
        }
        threads.setName("onward-http");
        threads.setMaxThreads(options.queue() * models.size() + SPARE_THREADS);
        jetty.addConnector(connector);
        jetty.addBean(new NetworkConnectionLimit(MOST_CONNECTIONS, jetty));
        jetty.setHandler(new Routes(endpoints, options, admission, metrics));
        jetty.setErrorHandler(Routes::error);
        LifeCycle.start(jetty);
    }

    public URI uri() {
        return uri;
    }

    /** Answers what it has accepted and refuses the rest with 503, then closes the port. */
    @Override
    public void close() {
        try {
            admission.drain(options.timeout().plus(IDLE));
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } finally {
            LifeCycle.stop(jetty);
            connector.close();
            endpoints.values().forEach(Endpoint::close);
        }
    }
}
