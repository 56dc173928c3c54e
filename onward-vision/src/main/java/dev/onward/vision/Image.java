package dev.onward.vision;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.UINT16;
import static dev.onward.ElementType.UINT8;

import dev.onward.Device;
import dev.onward.DeviceJpegs;
import dev.onward.DeviceTensor;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.source.ModelFiles;
import dev.onward.vision.decode.Decoder;
import dev.onward.vision.decode.JpegHeader;
import dev.onward.vision.decode.Orientations;
import dev.onward.vision.decode.Rasters;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An immutable image: a tensor [height, width, channels] of uint8, uint16 or float32, on the host or on a device. Only
 * one on a device needs closing.
 */
public final class Image implements AutoCloseable {
    private static final long LARGEST_FILE = 1 << 30;
    private static final Set<ElementType> TYPES = Set.of(UINT8, UINT16, FLOAT32);

    private final @Nullable Tensor host;
    private final @Nullable DeviceTensor resident;
    private final ElementType type;
    private final PixelFormat format;
    private final int width;
    private final int height;

    private Image(
            @Nullable Tensor host,
            @Nullable DeviceTensor resident,
            ElementType type,
            long[] shape,
            PixelFormat format) {
        if (!TYPES.contains(type) || shape.length != 3 || shape[2] != format.channels()) {
            throw new OnwardException("expected " + format + " pixels as uint8, uint16 or float32 [height, width, "
                    + format.channels() + "], but found " + type + Arrays.toString(shape));
        }
        if (format == PixelFormat.NV12 && (type != UINT8 || shape[0] % 3 != 0 || shape[1] % 2 != 0)) {
            throw new OnwardException(
                    "expected NV12 pixels as uint8 [height * 3 / 2, width, 1] with even sizes, but found " + type
                            + Arrays.toString(shape));
        }
        Decoder.requireSize(shape[1], shape[0]);
        this.host = host;
        this.resident = resident;
        this.type = type;
        this.format = format;
        this.width = (int) shape[1];
        this.height = (int) (format == PixelFormat.NV12 ? shape[0] / 3 * 2 : shape[0]);
    }

    /** Decodes a file and turns it upright. The result is grey, RGB or RGBA, at the depth that the file has. */
    public static Image read(Path file) {
        return read(file, Device.cpu());
    }

    /** As {@link #decode(byte[], Device)}. */
    public static Image read(Path file, Device device) {
        return read(file, device, Limits.DEFAULT);
    }

    public static Image read(Path file, Device device, Limits limits) {
        try {
            if (Files.size(file) > LARGEST_FILE) {
                throw new OnwardException("expected at most " + LARGEST_FILE + " bytes, but found " + Files.size(file));
            }
            return decode(Files.readAllBytes(file), device, limits);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        } catch (OnwardException e) {
            throw new OnwardException(file + ": " + e.getMessage(), e);
        }
    }

    /** Whether a file that starts with these bytes is meant to be an image. */
    public static boolean recognises(byte[] start) {
        return Decoder.recognises(start);
    }

    /** As {@link #read(Path)}. */
    public static Image decode(byte[] file) {
        return decodeOnHost(file, Limits.DEFAULT);
    }

    private static Image decodeOnHost(byte[] file, Limits limits) {
        Decoder.Decoded decoded = Decoder.decode(file, limits);
        return ofDecoded(Orientations.upright(decoded.pixels(), decoded.orientation()));
    }

    /** Decodes an upright colour JPEG on a GPU that has nvJPEG, and leaves it there. All else is decoded on the host. */
    public static Image decode(byte[] file, Device device) {
        return decode(file, device, Limits.DEFAULT);
    }

    public static Image decode(byte[] file, Device device, Limits limits) {
        boolean plain = DeviceJpegs.isAvailable(device)
                && JpegHeader.endsProperly(file)
                && JpegHeader.of(file)
                        .filter(jpeg -> jpeg.components() == 3 && jpeg.hasChroma())
                        .filter(jpeg -> jpeg.orientation() == Orientations.UPRIGHT)
                        .filter(jpeg -> jpeg.pixels() > 0 && jpeg.pixels() <= limits.imagePixels())
                        .isPresent();
        Optional<DeviceTensor> pixels = plain ? DeviceJpegs.decode(device, file) : Optional.empty();
        return pixels.isPresent() ? of(pixels.get(), PixelFormat.RGB) : decodeOnHost(file, limits);
    }

    /** Copies the pixels. */
    public static Image of(BufferedImage image) {
        Decoder.requireSize(image.getWidth(), image.getHeight());
        return ofDecoded(Rasters.pixels(image));
    }

    private static Image ofDecoded(Tensor pixels) {
        return of(
                pixels,
                pixels.size(2) == 1 ? PixelFormat.GREY : pixels.size(2) == 3 ? PixelFormat.RGB : PixelFormat.RGBA);
    }

    public static Image of(Tensor pixels, PixelFormat format) {
        return new Image(pixels, null, pixels.type(), pixels.shape(), format);
    }

    /** An image whose {@link #close} closes the tensor. */
    public static Image of(DeviceTensor pixels, PixelFormat format) {
        return new Image(null, pixels, pixels.type(), pixels.shape(), format);
    }

    /** As {@link #frame(MemorySegment, int, int, int, PixelFormat)}. */
    public static Image frame(byte[] data, int width, int height, int stride, PixelFormat format) {
        return frame(MemorySegment.ofArray(data), width, height, stride, format);
    }

    /**
     * A raw frame of 8-bit samples, whose rows start {@code stride} bytes apart. Rows without gaps are read in place,
     * so the memory must not change while the image is in use.
     */
    public static Image frame(MemorySegment data, int width, int height, int stride, PixelFormat format) {
        Decoder.requireSize(width, height);
        if (format == PixelFormat.NV12 && (width % 2 != 0 || height % 2 != 0)) {
            throw new OnwardException("expected an NV12 frame of even sizes, but found " + width + "x" + height);
        }
        long rows = format == PixelFormat.NV12 ? height / 2 * 3L : height;
        long row = (long) width * format.channels();
        if (stride < row) {
            throw new OnwardException("expected a stride of at least " + row + " bytes, but found " + stride);
        }
        if (data.byteSize() < (rows - 1) * stride + row) {
            throw new OnwardException("expected a frame of at least " + ((rows - 1) * stride + row)
                    + " bytes, but found " + data.byteSize());
        }
        MemorySegment dense =
                stride == row ? data.asSlice(0, rows * row) : MemorySegment.ofArray(new byte[(int) (rows * row)]);
        for (long y = 0; stride != row && y < rows; y++) {
            MemorySegment.copy(data, y * stride, dense, y * row, row);
        }
        return of(Tensor.wrap(UINT8, dense, rows, width, format.channels()), format);
    }

    public int width() {
        return width;
    }

    public int height() {
        return height;
    }

    public PixelFormat format() {
        return format;
    }

    public ElementType type() {
        return type;
    }

    /** The pixels on the host, downloaded if they are on a device. */
    public Tensor pixels() {
        return host != null ? host : Objects.requireNonNull(resident).download();
    }

    /** The pixels, if they are on a device. */
    public Optional<DeviceTensor> devicePixels() {
        return Optional.ofNullable(resident);
    }

    /** Whatever a file decodes to as 8-bit RGB, so that all files share one compiled graph. */
    Image unified() {
        boolean decodable = type != FLOAT32 && format != PixelFormat.BGR && format != PixelFormat.NV12;
        return host != null && decodable ? of(Rasters.rgb(host), PixelFormat.RGB) : this;
    }

    @Override
    public void close() {
        devicePixels().ifPresent(DeviceTensor::close);
    }

    @Override
    public String toString() {
        return width + "x" + height + " " + format + " " + type;
    }
}
