package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.backend.Claim;
import dev.onward.ir.Sizes;
import dev.onward.ops.Indices;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The constant operands of products, rounded to a format and rearranged for a template. */
final class Weights {
    private final Format format;
    private final float[] packed;

    /** The weights of one product. */
    interface Source {
        /** Copies the weights of adjacent channels to adjacent places. */
        void copy(int column, int firstChannel, int channels, int tap, long to);
    }

    /** Starts a packed copy of {@code count} zeros. */
    Weights(Format format, long count) {
        this.format = format;
        packed = new float[Sizes.count(new long[] {count})];
    }

    Source from(Product product) {
        float[] source = product.right().tensor().toFloatArray();
        int columnStride = product.isConvolution() ? product.channels() * product.taps() : 1;
        int channelStride = product.isConvolution() ? product.taps() : product.columns();
        return (column, firstChannel, channels, tap, to) -> {
            int from = column * columnStride + firstChannel * channelStride + tap;
            for (int i = 0; i < channels; i++) {
                packed[(int) to + i] = source[from + i * channelStride];
            }
        };
    }

    /** Each stretch of a length as tf32 numbers, and then as what those leave. */
    MemorySegment inPlanes(int length) {
        float[] planes = new float[Sizes.count(new long[] {2, packed.length})];
        for (int first = 0; first < packed.length; first += length) {
            for (int at = first; at < first + length; at++) {
                planes[first + at] = toTf32(packed[at]);
                planes[first + at + length] = toTf32(packed[at] - planes[first + at]);
            }
        }
        return MemorySegment.ofArray(planes);
    }

    static float toTf32(float value) {
        return Float.isNaN(value)
                ? Float.NaN
                : Float.intBitsToFloat((Float.floatToRawIntBits(value) + 0x1000) & ~0x1fff);
    }

    MemorySegment packed() {
        for (int at = 0; format == Format.TF32 && at < packed.length; at++) {
            packed[at] = toTf32(packed[at]);
        }
        return Tensor.wrap(ElementType.FLOAT32, MemorySegment.ofArray(packed), packed.length)
                .convert(format.storage())
                .data();
    }

    /** The bias, empty if there is none, and then each of the epilogue's vectors. */
    static List<float[]> vectorsOf(Product product, Claim.Site site) {
        return Indices.join(List.of(product.biasValues()), site.perChannel());
    }

    /** Those vectors {@code stride} floats apart, with zeros between them and {@code slack} more after them. */
    static float[] vectors(Product product, Claim.Site site, int stride, int slack) {
        List<float[]> vectors = vectorsOf(product, site);
        float[] all = new float[vectors.size() * stride + slack];
        for (int i = 0; i < vectors.size(); i++) {
            System.arraycopy(vectors.get(i), 0, all, i * stride, vectors.get(i).length);
        }
        return all;
    }
}
