package dev.onward.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.security.MessageDigest;
import java.util.Objects;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Request;

/** Who may call a server. */
final class Access {
    private static final String SCHEME = "Bearer ";

    private Access() {}

    static void check(Request request, ServerOptions options) {
        String token = options.token();
        if (token == null) {
            // A web page can reach loopback under a name of its own that it points there.
            String host = Request.getServerName(request);
            if (!isLoopback(host) && !host.equalsIgnoreCase(options.address().getHostString())) {
                throw new Refusal(
                        HttpStatus.FORBIDDEN_403,
                        "a server without a token answers only to localhost, but was called as '" + host + "'");
            }
            return;
        }
        String given = Objects.requireNonNullElse(request.getHeaders().get(HttpHeader.AUTHORIZATION), "");
        if (!given.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
                || !MessageDigest.isEqual(
                        given.substring(SCHEME.length()).strip().getBytes(UTF_8), token.getBytes(UTF_8))) {
            throw new Refusal(
                    HttpStatus.UNAUTHORIZED_401, "expected the server's token as 'Authorization: Bearer TOKEN'");
        }
    }

    private static boolean isLoopback(String host) {
        try {
            return host.equalsIgnoreCase("localhost")
                    || InetAddress.ofLiteral(host).isLoopbackAddress();
        } catch (IllegalArgumentException _) {
            return false;
        }
    }
}
