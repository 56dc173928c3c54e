package dev.onward.server;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;

/** The protocol's paths. */
final class Routes extends Handler.Abstract {
    static final String JSON = "application/json";

    private static final Pattern MODEL =
            Pattern.compile("/v2/models/([^/]+)(?:/versions/([^/]+))?(/infer|/ready|/config|)");

    private final Map<String, Endpoint> endpoints;
    private final ServerOptions options;
    private final Admission admission;
    private final Metrics metrics;

    Routes(Map<String, Endpoint> endpoints, ServerOptions options, Admission admission, Metrics metrics) {
        this.endpoints = endpoints;
        this.options = options;
        this.admission = admission;
        this.metrics = metrics;
    }

    @Override
    public boolean handle(Request request, Response response, Callback done) throws IOException {
        // A request that waits for its model is not idle; its own deadline bounds it.
        request.addIdleTimeoutListener(_ -> false);
        try {
            route(request, response, done);
        } catch (Refusal refusal) {
            if (response.isCommitted()) {
                throw refusal;
            }
            Runnable reply = () -> refuse(refusal.status(), String.valueOf(refusal.getMessage()), response, done);
            if (refusal.status() == HttpStatus.REQUEST_TIMEOUT_408) {
                reply.run();
            } else {
                Body.discard(request, reply);
            }
        }
        return true;
    }

    private void route(Request request, Response response, Callback done) throws IOException {
        String path = Objects.requireNonNullElse(request.getHttpURI().getDecodedPath(), "");
        if (!path.startsWith("/v2/health/")) {
            Access.check(request, options);
        }
        Matcher parts = MODEL.matcher(path);
        boolean ofModel = parts.matches();
        String action = ofModel ? parts.group(3) : path;
        if (action.equals("/infer") && ofModel) {
            requireMethod("POST", request, response);
            endpoint(parts).infer(request, response);
            done.succeeded();
            return;
        }
        byte[] body = ofModel ? describe(endpoint(parts).served(), action) : describe(path);
        requireMethod(path.equals("/v2/repository/index") ? "POST" : "GET", request, response);
        send(path.equals("/metrics") ? Metrics.CONTENT_TYPE : JSON, body, response, done);
    }

    private byte[] describe(String path) throws IOException {
        return switch (path) {
            case "/v2", "/v2/" -> Metadata.server();
            case "/v2/health/live" -> Json.object(out -> out.writeBooleanField("live", true));
            case "/v2/health/ready" -> {
                admission.requireRunning();
                yield Json.object(out -> out.writeBooleanField("ready", true));
            }
            case "/v2/repository/index" ->
                Metadata.index(endpoints.values().stream().map(Endpoint::served).toList());
            case "/metrics" -> metrics.text();
            default ->
                throw new Refusal(
                        HttpStatus.NOT_FOUND_404, "there is no " + path + "; see /v2 and /v2/models/NAME/infer");
        };
    }

    private byte[] describe(ServedModel model, String action) {
        return switch (action) {
            case "/config" -> Metadata.configuration(model);
            case "/ready" -> {
                admission.requireRunning();
                yield Json.object(out -> {
                    out.writeStringField("name", model.name());
                    out.writeBooleanField("ready", true);
                });
            }
            default -> Metadata.model(model);
        };
    }

    private Endpoint endpoint(Matcher parts) {
        Endpoint endpoint = endpoints.get(parts.group(1));
        if (endpoint == null) {
            throw new Refusal(
                    HttpStatus.NOT_FOUND_404,
                    "there is no model '" + parts.group(1) + "'; the models are " + endpoints.keySet());
        }
        if (parts.group(2) != null && !parts.group(2).equals(Metadata.VERSION)) {
            throw new Refusal(
                    HttpStatus.NOT_FOUND_404,
                    "there is no version '" + parts.group(2) + "'; the only one is " + Metadata.VERSION);
        }
        return endpoint;
    }

    private static void requireMethod(String method, Request request, Response response) {
        String found = request.getMethod().equals("HEAD") ? "GET" : request.getMethod();
        if (!found.equals(method)) {
            response.getHeaders().put(HttpHeader.ALLOW, method);
            throw new Refusal(
                    HttpStatus.METHOD_NOT_ALLOWED_405, "expected " + method + ", but found " + request.getMethod());
        }
    }

    /** Answers what Jetty itself refuses, such as malformed HTTP, in the protocol's form. */
    static boolean error(Request request, Response response, Callback done) {
        int status = response.getStatus();
        Object reason = HttpStatus.isClientError(status) ? request.getAttribute(ErrorHandler.ERROR_MESSAGE) : null;
        refuse(status, Objects.toString(reason, HttpStatus.getMessage(status)), response, done);
        return true;
    }

    private static void refuse(int status, String message, Response response, Callback done) {
        response.setStatus(status);
        response.getHeaders().remove(HttpHeader.CONTENT_LENGTH);
        switch (status) {
            case HttpStatus.UNAUTHORIZED_401 -> response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
            case HttpStatus.TOO_MANY_REQUESTS_429 -> response.getHeaders().put(HttpHeader.RETRY_AFTER, 1);
            default -> {}
        }
        send(JSON, Json.object(out -> out.writeStringField("error", message)), response, done);
    }

    private static void send(String type, byte[] body, Response response, Callback done) {
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        response.write(true, ByteBuffer.wrap(body), done);
    }
}
