package dev.onward.formats.onnx;

import dev.onward.Limits;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Message;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Finds the files that a model keeps weights in, without needing them. The numbers are those of {@code onnx.proto}. */
public final class ExternalData {
    private ExternalData() {}

    /** Their names as the model gives them, unchecked and relative to its folder. A file that is not ONNX has none. */
    public static List<String> locations(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] start = in.readNBytes(1);
            if (start.length == 0 || !new OnnxFormat().recognises(start)) {
                return List.of();
            }
            return Mappings.read(mappings -> new MappedFiles(file, mappings, Limits.DEFAULT)
                    .parse(model -> ofModel(model)
                            .filter(tensor -> tensor.integer(14) == 1)
                            .flatMap(tensor -> fields(tensor, 13))
                            .filter(entry -> entry.string(1).equals("location"))
                            .map(entry -> entry.string(2))
                            .distinct()
                            .toList()));
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    private static Stream<Message> ofModel(Message model) {
        Stream<Message> attributes =
                fields(model, 25).flatMap(function -> Stream.concat(fields(function, 11), nodeAttributes(function, 7)));
        return Stream.concat(
                fields(model, 7).flatMap(ExternalData::ofGraph), attributes.flatMap(ExternalData::ofAttribute));
    }

    private static Stream<Message> ofGraph(Message graph) {
        return Stream.concat(
                Stream.concat(fields(graph, 5), ofSparse(fields(graph, 15))),
                nodeAttributes(graph, 1).flatMap(ExternalData::ofAttribute));
    }

    private static Stream<Message> ofAttribute(Message attribute) {
        return Stream.concat(
                Stream.concat(fields(attribute, 5, 10), ofSparse(fields(attribute, 22, 23))),
                fields(attribute, 6, 11).flatMap(ExternalData::ofGraph));
    }

    private static Stream<Message> ofSparse(Stream<Message> tensors) {
        return tensors.flatMap(sparse -> fields(sparse, 1, 2));
    }

    private static Stream<Message> nodeAttributes(Message owner, int nodesField) {
        return fields(owner, nodesField).flatMap(node -> fields(node, 5));
    }

    private static Stream<Message> fields(Message message, int... numbers) {
        return Arrays.stream(numbers).boxed().flatMap(number -> message.messages(number).stream());
    }
}
