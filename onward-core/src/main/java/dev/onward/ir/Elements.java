package dev.onward.ir;

import dev.onward.ElementType;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Reads and writes single elements in host memory, as bits of their compute type. */
public final class Elements {
    private static final Map<ElementType, long[]> BYTE_TABLES = new ConcurrentHashMap<>();

    private Elements() {}

    /** Zeroed heap memory, which unlike a byte array may pass 2 GB. */
    public static MemorySegment allocate(ElementType type, long count) {
        long bytes = count * type.bytes();
        return MemorySegment.ofArray(new long[Math.toIntExact(Math.ceilDiv(bytes, 8))])
                .asSlice(0, bytes);
    }

    public static long read(ElementType type, MemorySegment memory, long index) {
        long cell = Cell.of(type).read(memory, index);
        return switch (type) {
            case FLOAT32, FLOAT64, INT32, INT64, UINT64, UINT8, UINT16, STRING -> cell;
            case UINT32 -> Scalar.U32.normalise(cell);
            case INT16 -> (short) cell;
            case BFLOAT16 -> cell << 16;
            case FLOAT16 -> Scalar.F32.encode(Float.float16ToFloat((short) cell));
            default -> BYTE_TABLES.computeIfAbsent(type, Elements::decodeEveryByte)[(int) cell];
        };
    }

    private static long[] decodeEveryByte(ElementType type) {
        return IntStream.range(0, 256)
                .mapToLong(
                        code -> Codecs.decode(type, Expr.of(Scalar.I32, code)).bits())
                .toArray();
    }

    public static void write(ElementType type, MemorySegment memory, long index, long bits) {
        long cell;
        if (type == ElementType.FLOAT16) {
            cell = Float.floatToFloat16(Float.intBitsToFloat((int) bits));
        } else if (type.isFloat() ? type.bits() >= 32 : type.bits() >= 8) {
            cell = bits;
        } else {
            cell = Codecs.encode(type, Expr.literal(Scalar.of(type), bits)).bits();
        }
        Cell.of(type).write(memory, index, cell);
    }

    public static MemorySegment convert(ElementType from, MemorySegment source, ElementType to) {
        long count = source.byteSize() / from.bytes();
        MemorySegment target = allocate(to, count);
        if (HalfFloats.convert(from, source, to, target)) {
            return target;
        }
        Scalar before = Scalar.of(from);
        Scalar after = Scalar.of(to);
        for (long i = 0; i < count; i++) {
            write(to, target, i, ScalarMath.convert(before, after, read(from, source, i)));
        }
        return target;
    }
}
