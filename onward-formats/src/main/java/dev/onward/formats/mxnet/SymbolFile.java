package dev.onward.formats.mxnet;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.files.Cursor;
import dev.onward.formats.files.JsonSize;
import dev.onward.ir.Limit;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The nodes of a {@code -symbol.json} in order, and the entries that are its outputs. */
record SymbolFile(List<Node> nodes, List<Entry> heads) {
    private static final int START_BYTES = 4096;
    private static final JsonFactory FACTORY = new JsonFactory();

    /** One output of a node. */
    record Entry(int node, int output) {}

    record Node(String op, String name, Map<String, String> attributes, List<Entry> inputs) {
        /** An input or a weight. */
        boolean isVariable() {
            return op.equals("null");
        }
    }

    static boolean recognises(MemorySegment bytes) {
        String start = new Cursor(bytes)
                .string(Math.min(bytes.byteSize(), START_BYTES))
                .stripLeading();
        return start.startsWith("{")
                && (start.contains("\"arg_nodes\"") || (start.contains("\"nodes\"") && start.contains("\"op\"")));
    }

    static SymbolFile read(Path file, Limits limits) {
        try (JsonParser json = FACTORY.createParser(Files.newInputStream(file))) {
            JsonSize.require(FACTORY.createParser(Files.newInputStream(file)), limits);
            json.nextToken();
            List<Node> nodes = new ArrayList<>();
            List<Entry> heads = new ArrayList<>();
            fields(json, key -> {
                switch (key) {
                    case "nodes" -> items(json, () -> nodes.add(node(json)));
                    case "heads" -> items(json, () -> heads.add(entry(json)));
                    default -> json.skipChildren();
                }
            });
            return checked(nodes, heads, limits);
        } catch (OnwardException e) {
            throw new OnwardException(file + ": " + e.getMessage(), e);
        } catch (JsonProcessingException e) {
            throw new OnwardException(
                    file + ": the graph is cut off or damaged: "
                            + e.getOriginalMessage().lines().findFirst().orElse(""),
                    e);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    private static SymbolFile checked(List<Node> nodes, List<Entry> heads, Limits limits) {
        if (heads.isEmpty()) {
            throw new OnwardException("expected the graph's outputs under 'heads', but found none");
        }
        int[] lastOutputs = new int[nodes.size()];
        for (int i = 0; i <= nodes.size(); i++) {
            for (Entry entry : i < nodes.size() ? nodes.get(i).inputs : heads) {
                if (entry.node < 0 || entry.node >= i || entry.output < 0 || entry.output > Short.MAX_VALUE) {
                    throw Cursor.damaged(
                            "an output of one of the first " + i + " nodes", List.of(entry.node, entry.output));
                }
                lastOutputs[entry.node] = Math.max(lastOutputs[entry.node], entry.output);
            }
        }
        Limit.NODES.require(limits, Arrays.stream(lastOutputs).asLongStream().sum(), "the graph", 1, "further outputs");
        return new SymbolFile(nodes, heads);
    }

    private static Node node(JsonParser json) throws IOException {
        Map<String, String> labels = new HashMap<>();
        Map<String, String> attributes = new HashMap<>();
        List<Entry> inputs = new ArrayList<>();
        fields(json, key -> {
            switch (key) {
                case "op", "name" -> labels.put(key, text(json));
                case "param", "attr", "attrs" -> fields(json, name -> attributes.put(name, text(json)));
                case "inputs" -> items(json, () -> inputs.add(entry(json)));
                default -> json.skipChildren();
            }
        });
        require(json, labels.size() == 2, "a node with 'op' and 'name'");
        return new Node(labels.getOrDefault("op", ""), labels.getOrDefault("name", ""), attributes, inputs);
    }

    private static Entry entry(JsonParser json) throws IOException {
        List<Integer> numbers = new ArrayList<>();
        items(json, () -> numbers.add(json.getIntValue()));
        require(json, numbers.size() >= 2, "a node's number and its output's");
        return new Entry(numbers.get(0), numbers.get(1));
    }

    private static String text(JsonParser json) throws IOException {
        require(json, json.currentToken().isScalarValue(), "a string");
        return json.getText();
    }

    private interface Field {
        void read(String key) throws IOException;
    }

    private interface Item {
        void read() throws IOException;
    }

    private static void fields(JsonParser json, Field field) throws IOException {
        require(json, json.isExpectedStartObjectToken(), "an object");
        for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
            json.nextToken();
            field.read(key);
        }
    }

    private static void items(JsonParser json, Item item) throws IOException {
        require(json, json.isExpectedStartArrayToken(), "an array");
        while (json.nextToken() != JsonToken.END_ARRAY) {
            item.read();
        }
    }

    private static void require(JsonParser json, boolean condition, String expected) throws IOException {
        if (!condition) {
            throw new JsonParseException(
                    json,
                    "expected " + expected + " on line "
                            + json.currentLocation().getLineNr());
        }
    }
}
