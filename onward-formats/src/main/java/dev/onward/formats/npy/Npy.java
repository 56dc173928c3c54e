package dev.onward.formats.npy;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_32BE;
import static java.nio.charset.StandardCharsets.UTF_32LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.AtomicFile;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Reads and writes one array in NumPy's {@code .npy} format. Pickled objects are refused, never run. */
public final class Npy {
    private static final int CHUNK = 1 << 16;
    private static final long MOST_BYTES = 8L * (Integer.MAX_VALUE - 8);

    private Npy() {}

    /** Whether a file that starts with these bytes is meant to be in this format. */
    public static boolean recognises(byte[] start) {
        return new String(start, ISO_8859_1).startsWith(Header.MAGIC);
    }

    /** The type itself if NumPy has it, and otherwise the wider one, holding all its values, that it is written as. */
    public static ElementType storedType(ElementType type) {
        return switch (type) {
            case INT2, INT4 -> ElementType.INT8;
            case UINT2, UINT4 -> ElementType.UINT8;
            case FLOAT16, FLOAT64 -> type;
            default -> type.isFloat() ? ElementType.FLOAT32 : type;
        };
    }

    public static Tensor read(Path file) {
        return read(file, Limits.DEFAULT);
    }

    public static Tensor read(Path file, Limits limits) {
        try (InputStream in = Files.newInputStream(file)) {
            return read(in, Files.size(file), file.toString(), limits);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    /** Reads a stream of known length, so that a damaged header cannot ask for more memory than that. */
    static Tensor read(InputStream in, long length, String origin, Limits limits) throws IOException {
        try {
            Header header = Header.read(in);
            Dtype dtype = header.dtype();
            ElementType type = dtype.type();
            long[] shape = header.shape().stream().mapToLong(Long::longValue).toArray();
            int count = Sizes.count(shape);
            Limit.NESTING.require(limits, shape.length, "the array's shape");
            Limit.TENSOR.require(limits, (long) count * dtype.bytes(), "the array");
            MemorySegment data = elements(in, (long) count * dtype.bytes(), length);
            if (header.fortranOrder()) {
                data = rowMajor(data, shape, count, dtype.bytes());
            }
            if (type == ElementType.STRING) {
                return Tensor.of(strings(data, dtype, count, limits), shape);
            }
            if (dtype.bigEndian()) {
                swapBytes(data, dtype.bytes());
            }
            for (long i = 0; type == ElementType.BOOL && i < count; i++) {
                data.set(JAVA_BYTE, i, (byte) (data.get(JAVA_BYTE, i) == 0 ? 0 : 1));
            }
            return Tensor.wrap(type, data, shape);
        } catch (OnwardException e) {
            throw new OnwardException(origin + ": " + e.getMessage(), e);
        }
    }

    private static MemorySegment elements(InputStream in, long bytes, long available) throws IOException {
        if (bytes > available) {
            throw cutOff(bytes);
        }
        MemorySegment data = allocate(bytes);
        byte[] chunk = new byte[CHUNK];
        for (long at = 0; at < bytes; at += CHUNK) {
            int wanted = (int) Math.min(CHUNK, bytes - at);
            if (in.readNBytes(chunk, 0, wanted) < wanted) {
                throw cutOff(bytes);
            }
            MemorySegment.copy(chunk, 0, data, JAVA_BYTE, at, wanted);
        }
        return data;
    }

    private static OnwardException cutOff(long bytes) {
        return new OnwardException("expected " + bytes + " bytes of elements, but the file is cut off");
    }

    private static MemorySegment allocate(long bytes) {
        if (bytes > MOST_BYTES) {
            throw new OnwardException("expected an array of less than 16 GiB, but found " + bytes + " bytes");
        }
        return MemorySegment.ofArray(new long[(int) Math.ceilDiv(bytes, 8)]).asSlice(0, bytes);
    }

    private static MemorySegment rowMajor(MemorySegment columnMajor, long[] shape, int count, int width) {
        MemorySegment result = allocate(columnMajor.byteSize());
        for (long target = 0; target < count; target++) {
            long rest = target;
            long source = 0;
            for (int axis = shape.length - 1; axis >= 0; axis--) {
                source = source * shape[axis] + rest % shape[axis];
                rest /= shape[axis];
            }
            MemorySegment.copy(columnMajor, source * width, result, target * width, width);
        }
        return result;
    }

    private static void swapBytes(MemorySegment data, int width) {
        for (long start = 0; start < data.byteSize(); start += width) {
            for (long low = start, high = start + width - 1; low < high; low++, high--) {
                byte first = data.get(JAVA_BYTE, low);
                data.set(JAVA_BYTE, low, data.get(JAVA_BYTE, high));
                data.set(JAVA_BYTE, high, first);
            }
        }
    }

    private static List<String> strings(MemorySegment data, Dtype dtype, int count, Limits limits) {
        Charset charset = dtype.kind() == 'S' ? UTF_8 : dtype.bigEndian() ? UTF_32BE : UTF_32LE;
        if (dtype.bytes() == 0) {
            Limit.NODES.require(limits, count, "an array of empty texts", 1, "items");
        }
        List<String> strings = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            String padded =
                    new String(data.asSlice(i * dtype.bytes(), dtype.bytes()).toArray(JAVA_BYTE), charset);
            int end = padded.length();
            while (end > 0 && padded.charAt(end - 1) == 0) {
                end--;
            }
            strings.add(padded.substring(0, end));
        }
        return strings;
    }

    /** Writes the whole file or nothing, in the tensor's {@linkplain #storedType stored type}. */
    public static void write(Path file, Tensor tensor) {
        AtomicFile.save(file, out -> write(out, tensor));
    }

    static void write(OutputStream out, Tensor tensor) throws IOException {
        List<Long> shape = Arrays.stream(tensor.shape()).boxed().toList();
        if (tensor.type() == ElementType.STRING) {
            int longest = tensor.strings().stream()
                    .mapToInt(text -> text.codePointCount(0, text.length()))
                    .reduce(1, Math::max);
            Dtype dtype = new Dtype(false, 'U', longest);
            new Header(dtype, false, shape).write(out);
            for (String text : tensor.strings()) {
                out.write(Arrays.copyOf(text.getBytes(UTF_32LE), dtype.bytes()));
            }
            return;
        }
        Tensor stored = tensor.convert(storedType(tensor.type()));
        new Header(Dtype.of(stored.type()), false, shape).write(out);
        MemorySegment data = stored.data();
        for (long at = 0; at < data.byteSize(); at += CHUNK) {
            out.write(data.asSlice(at, Math.min(CHUNK, data.byteSize() - at)).toArray(JAVA_BYTE));
        }
    }
}
