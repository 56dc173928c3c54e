package dev.onward.tests.fuzz;

import dev.onward.OnwardException;
import dev.onward.tests.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The parsers that this project wrote. */
enum Target {
    ONNX,
    TORCHSCRIPT,
    PT2,
    MXNET,
    TORCH7,
    CAFFE2,
    NUMPY,
    IMAGES,
    CARDS;

    private static final String TORCH = "ONWARD_TORCH_CASES";
    private static final String RETIRED = "ONWARD_RETIRED_CASES";

    /** The samples that are small enough to be tried many times a second. */
    List<byte[]> samples() throws IOException {
        Stream<List<byte[]>> groups = switch (this) {
            case ONNX -> Stream.of(Samples.cases("ONWARD_ONNX_SUITE", "", "model\\.onnx"));
            case TORCHSCRIPT ->
                Stream.of(Samples.cases(TORCH, "", "model\\.pt"), shared("torchscript/legacy_2019", ".*\\.pt"));
            case PT2 -> Stream.of(Samples.cases(TORCH, "", "model\\.pt2"));
            case MXNET -> Stream.of(Samples.cases(RETIRED, "mxnet_operators", "model\\.json"));
            case TORCH7 ->
                Stream.of(Samples.cases(RETIRED, "torch7_layers", "model\\.t7"), shared("torch7", ".*\\.t7"));
            case CAFFE2 -> Stream.of(Samples.cases(RETIRED, "caffe2_operators", "model\\.pb"));
            case NUMPY -> Stream.of(Samples.files(Path.of("src/test/resources/numpy"), ".*\\.np[yz]"));
            case IMAGES -> Stream.of(shared("images", ".*\\.(png|jpg|webp)"), Samples.rasters());
            case CARDS -> Stream.of(Samples.cards());
        };
        int largest = this == ONNX ? 2 << 10 : this == PT2 || this == TORCHSCRIPT ? 64 << 10 : 24 << 10;
        return groups.flatMap(List::stream)
                .filter(sample -> sample.length <= largest)
                .toList();
    }

    private static List<byte[]> shared(String folder, String pattern) throws IOException {
        return Samples.files(Shared.file("models/" + folder), pattern);
    }

    /**
     * Tries a {@link Bundle}, and returns whether it was accepted. Any exception is a finding.
     *
     * @param folder an empty one, which is left empty
     */
    boolean attempt(byte[] bundle, Path folder) throws IOException {
        List<Path> files = Bundle.unpack(bundle, folder);
        if (files.isEmpty()) {
            return false;
        }
        try {
            switch (this) {
                case NUMPY -> Trials.arrays(files);
                case IMAGES -> Trials.image(files);
                case CARDS -> Trials.card(files);
                default -> Trials.model(files);
            }
            return true;
        } catch (OnwardException _) {
            return false;
        } finally {
            try (Stream<Path> left = Files.list(folder)) {
                for (Path file : left.toList()) {
                    Files.delete(file);
                }
            }
        }
    }
}
