package dev.onward.formats.hub;

import dev.onward.OnwardException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A file of a repository at a revision. No part of it can lead out of the folder that it is resolved in. */
record Location(String owner, String repository, String revision, String path) {
    static final String PREFIX = "hf:";

    private static final int LONGEST = 1024;
    private static final String NAME = "(\\w[\\w.-]*)";
    private static final Pattern FORM =
            Pattern.compile(PREFIX + "(?://)?" + NAME + "/" + NAME + "(?:@" + NAME + ")?/(.+)");

    Location {
        boolean plain = path.length() <= LONGEST
                && Arrays.stream(path.split("/", -1))
                        .allMatch(part -> part.matches("[^\\\\:\\p{Cntrl}]+") && !part.matches("[. ]+"));
        if (!plain) {
            throw new OnwardException(
                    "expected a plain path inside " + owner + "/" + repository + ", but found '" + path + "'");
        }
    }

    static Location parse(String text) {
        Matcher parts = FORM.matcher(text);
        // In the cache, two hyphens part the owner from the repository.
        if (text.length() > LONGEST || !parts.matches() || (parts.group(1) + "/" + parts.group(2)).contains("--")) {
            throw new OnwardException(
                    "expected hf:OWNER/REPO/PATH or hf:OWNER/REPO@REVISION/PATH, but found '" + text + "'");
        }
        return new Location(
                parts.group(1), parts.group(2), parts.group(3) == null ? "main" : parts.group(3), parts.group(4));
    }

    Location at(String commit) {
        return new Location(owner, repository, commit, path);
    }

    Location sibling(String name) {
        String folder = path.substring(0, path.lastIndexOf('/') + 1);
        return new Location(owner, repository, revision, folder + name.replaceFirst("^\\./", ""));
    }

    String urlPath() {
        String encoded = URLEncoder.encode(path, StandardCharsets.UTF_8)
                .replace("+", "%20")
                .replace("%2F", "/");
        return "/" + owner + "/" + repository + "/resolve/" + revision + "/" + encoded;
    }

    @Override
    public String toString() {
        return PREFIX + owner + "/" + repository + (revision.equals("main") ? "" : "@" + revision) + "/" + path;
    }
}
