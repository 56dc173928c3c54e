package dev.onward.vision.decode.webp;

import static dev.onward.ElementType.UINT8;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onward.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Finds the first picture of a WebP file. Damage is reported with unchecked exceptions of several kinds. */
public final class WebP {
    private static final int FILE_HEADER = 12;
    private static final int CHUNK_HEADER = 8;
    private static final int FRAME_HEADER = 16;
    private static final int LOSSLESS_SIGNATURE = 0x2f;

    private WebP() {}

    public static boolean recognises(byte[] start) {
        return start.length >= FILE_HEADER
                && name(start, 0).equals("RIFF")
                && name(start, 8).equals("WEBP");
    }

    private static String name(byte[] file, int at) {
        return new String(file, at, 4, US_ASCII);
    }

    static void require(boolean holds, String expected) {
        if (!holds) {
            throw new IllegalArgumentException("it is damaged; expected " + expected);
        }
    }

    /** RGB or RGBA. The width and height go to {@code limit} before anything of that size is allocated. */
    public static Tensor decode(byte[] file, BiConsumer<Integer, Integer> limit) {
        ByteBuffer bytes = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
        ByteBuffer alpha = null;
        for (int at = FILE_HEADER; ; ) {
            int size = file.length - at < CHUNK_HEADER ? -1 : bytes.getInt(at + 4);
            if (size < 0 || size > file.length - at - CHUNK_HEADER) {
                throw new IllegalArgumentException("the file is cut off");
            }
            ByteBuffer chunk = bytes.slice(at + CHUNK_HEADER, size).order(ByteOrder.LITTLE_ENDIAN);
            String name = name(file, at);
            if (name.equals("VP8L")) {
                return lossless(new LosslessBits(chunk), limit);
            }
            if (name.equals("VP8 ")) {
                return lossy(new Vp8Header(chunk), alpha, limit);
            }
            alpha = name.equals("ALPH") ? chunk : alpha;
            // A frame of an animation holds the chunks of its picture.
            at += CHUNK_HEADER + (name.equals("ANMF") ? FRAME_HEADER : size + size % 2);
        }
    }

    private static Tensor lossless(LosslessBits bits, BiConsumer<Integer, Integer> limit) {
        require(bits.read(8) == LOSSLESS_SIGNATURE, "the signature of a lossless picture");
        int width = bits.read(14) + 1;
        int height = bits.read(14) + 1;
        int channels = 3 + bits.read(1);
        require(bits.read(3) == 0, "version 0 of the lossless format");
        limit.accept(width, height);
        int[] argb = Lossless.decode(bits, width, height);
        byte[] pixels = new byte[argb.length * channels];
        for (int i = 0; i < argb.length; i++) {
            for (int channel = 0; channel < channels; channel++) {
                pixels[i * channels + channel] = (byte) Integer.rotateRight(argb[i], 16 - 8 * channel);
            }
        }
        return Tensor.wrap(UINT8, MemorySegment.ofArray(pixels), height, width, channels);
    }

    private static Tensor lossy(Vp8Header header, @Nullable ByteBuffer alpha, BiConsumer<Integer, Integer> limit) {
        limit.accept(header.width, header.height);
        Vp8Frame frame = new Vp8Frame(header);
        int channels = alpha == null ? 3 : 4;
        byte[] pixels = new byte[header.width * header.height * channels];
        frame.paint(pixels, channels);
        if (alpha != null) {
            int[] plane = alpha(alpha, header.width, header.height);
            for (int i = 0; i < plane.length; i++) {
                pixels[4 * i + 3] = (byte) (plane[i] >> 8);
            }
        }
        return Tensor.wrap(UINT8, MemorySegment.ofArray(pixels), header.height, header.width, channels);
    }

    /** Alpha, as the green of ARGB pixels. Its three filters are three of the lossless format's predictions. */
    private static int[] alpha(ByteBuffer chunk, int width, int height) {
        int flags = chunk.get();
        require((flags & 3) < 2, "alpha that is plain or lossless");
        int[] plane =
                (flags & 3) == 1 ? Lossless.decode(new LosslessBits(chunk), width, height) : new int[width * height];
        for (int i = 0; (flags & 3) == 0 && i < plane.length; i++) {
            plane[i] = chunk.get() << 8;
        }
        int filter = flags >> 2 & 3;
        return filter == 0
                ? plane
                : Transforms.addPredictions(plane, width, (_, _) -> (filter == 3 ? 12 : filter) << 8);
    }
}
