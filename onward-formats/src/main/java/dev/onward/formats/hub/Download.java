package dev.onward.formats.hub;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** One file on its way from the hub, which states facts about a large file and then redirects to where it is stored. */
final class Download implements AutoCloseable {
    private static final int MOST_REDIRECTS = 10;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    private final Settings settings;
    // Redirects are followed here, so that the token goes to the hub alone.
    private final HttpClient client =
            HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NEVER).build();
    private final List<HttpHeaders> answers = new ArrayList<>();
    private InputStream body = InputStream.nullInputStream();

    Download(Settings settings) {
        this.settings = settings;
    }

    void start(Location location) throws IOException, InterruptedException {
        URI hub = settings.url(location);
        URI url = hub;
        while (answers.size() <= MOST_REDIRECTS) {
            HttpResponse<InputStream> response = send("GET", url, hub);
            answers.add(response.headers());
            body = response.body();
            if (response.statusCode() == 200) {
                if (commit().isEmpty()) {
                    // Some caching mirrors pass on the hub's facts only in answer to HEAD.
                    HttpResponse<InputStream> head = send("HEAD", hub, hub);
                    head.body().close();
                    answers.addFirst(head.headers());
                }
                return;
            }
            body.close();
            Optional<String> next = response.headers().firstValue("Location");
            if (!REDIRECTS.contains(response.statusCode()) || next.isEmpty()) {
                String reason = refusal(response.statusCode());
                throw response.statusCode() == 404 ? new FileNotFoundException(reason) : new IOException(reason);
            }
            url = redirect(url, next.get());
        }
        throw new IOException("it is redirected more than " + MOST_REDIRECTS + " times");
    }

    private HttpResponse<InputStream> send(String method, URI url, URI hub) throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(url)
                .method(method, HttpRequest.BodyPublishers.noBody())
                .version(HttpClient.Version.HTTP_1_1)
                .timeout(settings.answerTimeout())
                .header("User-Agent", "onward");
        if (url.getScheme().equals(hub.getScheme()) && Objects.equals(url.getAuthority(), hub.getAuthority())) {
            settings.token().ifPresent(token -> request.header("Authorization", "Bearer " + token));
        }
        try {
            return client.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException e) {
            String reason = e.getMessage() == null ? "" : " (" + e.getMessage() + ")";
            throw new IOException("no answer from " + url.getHost() + reason, e);
        }
    }

    private static URI redirect(URI from, String location) throws IOException {
        try {
            URI to = from.resolve(location);
            if (to.getHost() != null
                    && (to.getScheme().equals("https") || to.getScheme().equals(from.getScheme()))) {
                return to;
            }
            throw new IOException("it is redirected to an address that is not https");
        } catch (IllegalArgumentException e) {
            throw new IOException("it is redirected to an invalid address", e);
        }
    }

    private static String refusal(int status) {
        return switch (status) {
                    case 401, 403 -> "the repository does not exist, or needs an HF_TOKEN that may read it";
                    case 404 -> "there is no such file, revision or repository";
                    default -> "the server failed or refused";
                }
                + " (HTTP " + status + ")";
    }

    /** The commit that the revision stands for. Some mirrors do not say. */
    Optional<String> commit() {
        return stated("X-Repo-Commit", Hub.COMMIT);
    }

    /** In bytes, or -1. */
    long size() {
        return stated("X-Linked-Size", "[0-9]{1,18}")
                .map(Long::valueOf)
                .orElse(answers.getLast().firstValueAsLong("Content-Length").orElse(-1));
    }

    private Optional<String> stated(String header, String pattern) {
        return answers.stream()
                .flatMap(headers -> headers.firstValue(header).stream())
                .map(value -> value.replace("\"", ""))
                .filter(value -> value.matches(pattern))
                .findFirst();
    }

    /** Copies the content, and fails unless it has the stated size and checksum. */
    void writeTo(OutputStream out, Hub.Transfer transfer) throws IOException {
        MessageDigest digest = sha256();
        byte[] buffer = new byte[1 << 18];
        long total = 0;
        for (int count = read(buffer); count >= 0; count = read(buffer)) {
            out.write(buffer, 0, count);
            digest.update(buffer, 0, count);
            total += count;
            transfer.reached(total);
        }
        if (size() >= 0 && total != size()) {
            throw new IOException("expected " + size() + " bytes, but received " + total);
        }
        String checksum = HexFormat.of().formatHex(digest.digest());
        if (!stated("X-Linked-Etag", "[0-9a-f]{64}").orElse(checksum).equals(checksum)) {
            throw new IOException("its SHA-256 is not the one that the hub states");
        }
    }

    /** The client's own time-out ends with the headers. */
    private int read(byte[] buffer) throws IOException {
        Duration limit = settings.stallTimeout();
        FutureTask<Integer> reading = new FutureTask<>(() -> body.read(buffer));
        Thread.startVirtualThread(reading);
        try {
            return reading.get(limit.toSeconds(), TimeUnit.SECONDS);
        } catch (TimeoutException e) {
            throw new IOException("it stalled for " + limit.toSeconds() + " s (see HF_HUB_DOWNLOAD_TIMEOUT)", e);
        } catch (ExecutionException e) {
            throw new IOException("the connection broke", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("interrupted", e);
        }
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every Java platform has SHA-256", e);
        }
    }

    @Override
    public void close() throws IOException {
        client.shutdownNow();
        body.close();
    }
}
