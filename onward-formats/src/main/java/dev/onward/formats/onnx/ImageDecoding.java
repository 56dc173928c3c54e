package dev.onward.formats.onnx;

import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ops.Images;
import dev.onward.ops.Indices;
import dev.onward.ops.Texts;
import dev.onward.source.PixelDecoder;
import java.util.List;
import java.util.ServiceLoader;

/** The ImageDecoder operator, which decodes on the host. */
final class ImageDecoding {
    private ImageDecoding() {}

    static Val decode(NodeContext n) {
        String format = n.choice("pixel_format", "RGB", "BGR", "Grayscale");
        PixelDecoder decoder = ServiceLoader.load(PixelDecoder.class, ImageDecoding.class.getClassLoader())
                .findFirst()
                .orElseThrow(() -> new OnwardException("decoding an image needs onward-vision on the class path"));
        GraphBuilder g = n.g();
        Limits limits = g.limits();
        List<Dim> shape =
                List.of(Symbol.size("height").dim(), Symbol.size("width").dim(), Dim.of(3));
        Val rgb = Texts.onHost(
                g,
                List.of(n.input(0)),
                UINT8,
                shape,
                inputs -> decoder.decode(inputs.getFirst().toByteArray(), limits));
        return switch (format) {
            case "RGB" -> rgb;
            case "BGR" ->
                g.map(
                        UINT8,
                        shape,
                        index -> rgb.at(Indices.with(index, 2, Dim.of(2).minus(index.get(2)))));
            default ->
                g.map(
                        UINT8,
                        Indices.with(shape, 2, Dim.ONE),
                        index -> Images.quantise(
                                Images.luma(colour ->
                                        rgb.at(Indices.with(index, 2, colour)).to(F32)),
                                UINT8));
        };
    }
}
