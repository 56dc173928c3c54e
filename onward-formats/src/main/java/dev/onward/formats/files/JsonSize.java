package dev.onward.formats.files;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import dev.onward.Limits;
import dev.onward.ir.Limit;
import java.io.IOException;

/** Measures JSON as it streams by, so that nothing is built for a document that is past a limit. */
public final class JsonSize {
    private JsonSize() {}

    /** Reads one value and closes the parser. No array or object may be longer than a list of nodes. */
    public static void require(JsonParser json, Limits limits) throws IOException {
        try (json) {
            for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
                JsonStreamContext context = json.getParsingContext();
                if (context.inRoot()) {
                    return;
                }
                Limit.NESTING.require(limits, context.getNestingDepth(), "the JSON");
                Limit.NODES.require(limits, context.getEntryCount(), "the JSON", 1, "items in a list");
            }
        }
    }
}
