package dev.onward.tests.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onward.tests.Shared;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.imageio.ImageIO;

/** The files that fuzzing starts from, as {@linkplain Bundle bundles}. Paths are relative to this module. */
final class Samples {
    private static final int LARGEST_FILE = 256 << 10;

    /** One in so many archives is also taken whole, for the reader of zip files itself. */
    private static final int WHOLE = 8;

    private static final List<String> PROCESSORS = List.of("""
            {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 12}, "crop_pct": 0.875,
             "resample": 3, "rescale_factor": 0.0039, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.2, 0.3]}""", """
            {"feature_extractor_type": "DetrFeatureExtractor", "size": 8, "max_size": 13, "do_rescale": false,
             "do_normalize": false, "do_flip_channel_order": true}""", """
            {"do_resize": true, "size": {"height": 9, "width": 11}, "do_center_crop": true,
             "crop_size": {"height": 8, "width": 7}, "resample": 0}""");

    private Samples() {}

    private static List<Path> find(Path folder, String pattern) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(file -> file.getFileName().toString().matches(pattern))
                    .filter(file -> file.toFile().length() <= LARGEST_FILE)
                    .sorted()
                    .toList();
        }
    }

    /** The cases below the folder that a variable of the environment names, each with its first inputs. */
    static List<byte[]> cases(String variable, String part, String modelName) throws IOException {
        Path root = Shared.require(Path.of(System.getenv().getOrDefault(variable, variable), part));
        List<byte[]> bundles = new ArrayList<>();
        for (Path model : find(root, modelName)) {
            List<Path> files = new ArrayList<>(find(model.getParent(), "model[._].*"));
            files.remove(model);
            files.addFirst(model);
            files.addAll(find(model.resolveSibling("test_data_set_0"), "input_\\d\\.pb"));
            files.addAll(find(model.resolveSibling("test_data_set_0"), "input_\\d\\d\\.pb"));
            addBundles(bundles, files, modelName.matches(".*pt2?"));
        }
        return bundles;
    }

    private static void addBundles(List<byte[]> bundles, List<Path> files, boolean zipped) throws IOException {
        if (zipped) {
            bundles.add(bundle(files, true));
        }
        if (!zipped || bundles.size() % WHOLE == 1) {
            bundles.add(bundle(files, false));
        }
    }

    private static byte[] bundle(List<Path> files, boolean openFirst) throws IOException {
        Bundle bundle = new Bundle();
        for (Path file : files) {
            if (openFirst && file.equals(files.getFirst())) {
                bundle.addEntries(file.getFileName().toString(), file);
            } else {
                bundle.add(file.getFileName().toString(), Files.readAllBytes(file));
            }
        }
        return bundle.toBytes();
    }

    /** Files that stand alone. */
    static List<byte[]> files(Path folder, String pattern) throws IOException {
        List<byte[]> bundles = new ArrayList<>();
        for (Path file : find(folder, pattern)) {
            addBundles(bundles, List.of(file), file.toString().matches(".*\\.(npz|pt)"));
        }
        return bundles;
    }

    /** Every layout of pixels that Java has, in the formats that can hold it. */
    static List<byte[]> rasters() throws IOException {
        List<byte[]> bundles = new ArrayList<>();
        for (int type = BufferedImage.TYPE_INT_RGB; type <= BufferedImage.TYPE_BYTE_INDEXED; type++) {
            for (String format : List.of("bmp", "gif", "tiff", "pnm")) {
                ByteArrayOutputStream file = new ByteArrayOutputStream();
                if (ImageIO.write(new BufferedImage(5, 3, type), format, file)) {
                    bundles.add(new Bundle().add("image", file.toByteArray()).toBytes());
                }
            }
        }
        return bundles;
    }

    /** What may stand beside an image model or in its metadata, as {@link Trials#card} reads it. */
    static List<byte[]> cards() {
        List<byte[]> bundles = new ArrayList<>();
        for (String processor : PROCESSORS) {
            bundles.add(texts(
                    "preprocessor_config.json",
                    processor,
                    "config.json",
                    "{\"id2label\": {\"0\": \"cat\", \"2\": \"dog\"}}"));
        }
        bundles.add(texts("names", "{0: 'cat', 1: \"dog\"}", "imgsz", "[8, 8]", "stride", "32", "task", "classify"));
        bundles.add(texts("config.txt", "{\"names\": [\"a\", \"b\"], \"imgsz\": [6, 9], \"end2end\": false}"));
        bundles.add(texts("labels.txt", "\uFEFFcat\r\n dog\n\n", "preprocessor_config.json", PROCESSORS.getLast()));
        return bundles;
    }

    private static byte[] texts(String... namesAndTexts) {
        Bundle bundle = new Bundle();
        for (int i = 0; i < namesAndTexts.length; i += 2) {
            bundle.add(namesAndTexts[i], namesAndTexts[i + 1].getBytes(UTF_8));
        }
        return bundle.toBytes();
    }
}
