package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.backend.Claim;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The constant operands of a product, rounded to its format and rearranged for a template. */
final class Weights {
    private final Format format;
    private final float[] source;
    private final float[] packed;
    private final int columnStride;
    private final int channelStride;

    /** Starts a packed copy of {@code count} zeros. */
    Weights(Product product, Format format, long count) {
        this.format = format;
        source = product.right().tensor().toFloatArray();
        packed = new float[Sizes.count(new long[] {count})];
        columnStride = product.isConvolution() ? product.channels() * product.taps() : 1;
        channelStride = product.isConvolution() ? product.taps() : product.columns();
    }

    /** Copies the weights of adjacent channels to adjacent places. */
    void copy(int column, int firstChannel, int channels, int tap, long to) {
        int from = column * columnStride + firstChannel * channelStride + tap;
        for (int i = 0; i < channels; i++) {
            packed[(int) to + i] = source[from + i * channelStride];
        }
    }

    MemorySegment packed() {
        return Tensor.wrap(ElementType.FLOAT32, MemorySegment.ofArray(packed), packed.length)
                .convert(format.storage())
                .data();
    }

    /** The bias, zero if there is none, and then each of the epilogue's vectors, {@code stride} floats apart. */
    static MemorySegment vectors(Product product, Claim.Site site, int stride) {
        Val bias = product.bias();
        List<float[]> vectors = new ArrayList<>(site.perChannel());
        vectors.addFirst(bias == null ? new float[0] : bias.tensor().toFloatArray());
        float[] all = new float[vectors.size() * stride];
        for (int i = 0; i < vectors.size(); i++) {
            System.arraycopy(vectors.get(i), 0, all, i * stride, vectors.get(i).length);
        }
        return MemorySegment.ofArray(all);
    }
}
