package dev.onward.formats.hub;

import dev.onward.OnwardException;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;

/** The hub's environment variables, with the meanings and defaults that its Python client gives them. */
record Settings(Map<String, String> variables) {
    Path cache() {
        return folder("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE").orElse(home().resolve("hub"));
    }

    private Path home() {
        Path caches = folder("XDG_CACHE_HOME").orElse(Path.of(userHome(), ".cache"));
        return folder("HF_HOME").orElse(caches.resolve("huggingface"));
    }

    private String userHome() {
        return first("HOME").orElse(System.getProperty("user.home"));
    }

    boolean offline() {
        return isTrue("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
    }

    URI url(Location location) {
        String endpoint = first("HF_ENDPOINT").orElse("https://huggingface.co");
        try {
            URI url = URI.create(endpoint.replaceFirst("/+$", "") + location.urlPath());
            if (url.getHost() != null && endpoint.matches("https?://.*")) {
                return url;
            }
        } catch (IllegalArgumentException _) {
            // Refused below.
        }
        throw new OnwardException("expected an http or https address in HF_ENDPOINT, but found '" + endpoint + "'");
    }

    Optional<String> token() {
        if (isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
            return Optional.empty();
        }
        Optional<String> token = first("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN").or(this::savedToken);
        // The HTTP client's own complaint would print the token.
        if (token.isPresent() && !token.get().matches("\\p{Graph}+")) {
            throw new OnwardException("expected a Hugging Face token of printable ASCII without spaces");
        }
        return token;
    }

    private Optional<String> savedToken() {
        Path file = folder("HF_TOKEN_PATH").orElse(home().resolve("token"));
        try {
            return Optional.of(Files.exists(file) ? Files.readString(file).strip() : "")
                    .filter(text -> !text.isEmpty());
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    /** How long to wait for an answer. */
    Duration answerTimeout() {
        return seconds("HF_HUB_ETAG_TIMEOUT");
    }

    /** How long a download may stall. */
    Duration stallTimeout() {
        return seconds("HF_HUB_DOWNLOAD_TIMEOUT");
    }

    private Duration seconds(String name) {
        String value = first(name).filter(text -> !text.equals("0")).orElse("10");
        if (!value.matches("[1-9][0-9]{0,17}")) {
            throw new OnwardException("expected whole seconds in " + name + ", but found '" + value + "'");
        }
        return Duration.ofSeconds(Math.min(Long.parseLong(value), Integer.MAX_VALUE));
    }

    private boolean isTrue(String... names) {
        return first(names).orElse("").matches("(?i)1|on|yes|true");
    }

    private Optional<Path> folder(String... names) {
        return first(names).map(text -> Path.of(text.matches("~(/.*)?") ? userHome() + text.substring(1) : text));
    }

    private Optional<String> first(String... names) {
        return Arrays.stream(names)
                .map(name -> variables.getOrDefault(name, "").strip())
                .filter(value -> !value.isEmpty())
                .findFirst();
    }

    @Override
    public String toString() {
        return "the settings of the cache " + cache();
    }
}
