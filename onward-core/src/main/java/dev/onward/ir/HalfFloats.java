package dev.onward.ir;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.onward.ElementType;
import java.lang.foreign.MemorySegment;

/** Conversions between 32-bit and 16-bit floats through arrays, which is fast enough for a model's weights. */
final class HalfFloats {
    private static final int CHUNK = 4096;

    private HalfFloats() {}

    /** Returns false, having done nothing, for any other pair of types. */
    static boolean convert(ElementType from, MemorySegment source, ElementType to, MemorySegment target) {
        boolean narrows = from == ElementType.FLOAT32;
        ElementType half = narrows ? to : from;
        if ((!narrows && to != ElementType.FLOAT32) || !half.isFloat() || half.bits() != 16) {
            return false;
        }
        long count = source.byteSize() / from.bytes();
        float[] floats = new float[(int) Math.min(CHUNK, count)];
        short[] halves = new short[floats.length];
        for (long at = 0; at < count; at += CHUNK) {
            int length = (int) Math.min(CHUNK, count - at);
            if (narrows) {
                MemorySegment.copy(source, JAVA_FLOAT_UNALIGNED, 4 * at, floats, 0, length);
                narrow(floats, halves, half == ElementType.BFLOAT16);
                MemorySegment.copy(halves, 0, target, JAVA_SHORT_UNALIGNED, 2 * at, length);
            } else {
                MemorySegment.copy(source, JAVA_SHORT_UNALIGNED, 2 * at, halves, 0, length);
                widen(halves, floats, half == ElementType.BFLOAT16);
                MemorySegment.copy(floats, 0, target, JAVA_FLOAT_UNALIGNED, 4 * at, length);
            }
        }
        return true;
    }

    private static void narrow(float[] floats, short[] halves, boolean brain) {
        for (int i = 0; i < floats.length; i++) {
            halves[i] = brain ? toBfloat16(floats[i]) : Float.floatToFloat16(floats[i]);
        }
    }

    private static void widen(short[] halves, float[] floats, boolean brain) {
        for (int i = 0; i < floats.length; i++) {
            floats[i] = brain ? Float.intBitsToFloat(halves[i] << 16) : Float.float16ToFloat(halves[i]);
        }
    }

    private static short toBfloat16(float value) {
        int bits = Float.floatToRawIntBits(value);
        return (short) (Float.isNaN(value) ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
    }
}
