package dev.onward.vision.decode;

import com.drew.imaging.FileType;
import com.drew.imaging.FileTypeDetector;
import com.drew.imaging.ImageMetadataReader;
import com.drew.imaging.ImageProcessingException;
import com.drew.metadata.Metadata;
import com.drew.metadata.exif.ExifIFD0Directory;
import dev.onward.Tensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** The eight orientations of EXIF. */
public final class Orientations {
    public static final int UPRIGHT = 1;

    private static final Set<FileType> WITH_EXIF = Set.of(FileType.Png, FileType.WebP, FileType.Tiff);

    private Orientations() {}

    /** Metadata that is damaged does not spoil the pixels, so it counts as none. */
    static int of(byte[] file) {
        try {
            FileType type = FileTypeDetector.detectFileType(new ByteArrayInputStream(file));
            return WITH_EXIF.contains(type)
                    ? of(ImageMetadataReader.readMetadata(new ByteArrayInputStream(file), file.length, type))
                    : UPRIGHT;
        } catch (ImageProcessingException | IOException | RuntimeException _) {
            return UPRIGHT;
        }
    }

    static int of(Metadata metadata) {
        ExifIFD0Directory exif = metadata.getFirstDirectoryOfType(ExifIFD0Directory.class);
        Integer stated = exif == null ? null : exif.getInteger(ExifIFD0Directory.TAG_ORIENTATION);
        return stated == null || stated < 1 || stated > 8 ? UPRIGHT : stated;
    }

    public static Tensor upright(Tensor stored, int orientation) {
        if (orientation == UPRIGHT) {
            return stored;
        }
        int storedHeight = (int) stored.size(0);
        int storedWidth = (int) stored.size(1);
        int bytes = (int) stored.size(2) * stored.type().bytes();
        boolean transposed = orientation >= 5;
        boolean fromRight = Set.of(2, 3, 7, 8).contains(orientation);
        boolean fromBottom = Set.of(3, 4, 6, 7).contains(orientation);
        int height = transposed ? storedWidth : storedHeight;
        int width = transposed ? storedHeight : storedWidth;
        byte[] source = stored.toByteArray();
        byte[] target = new byte[source.length];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int row = transposed ? x : y;
                int column = transposed ? y : x;
                int from = (fromBottom ? storedHeight - 1 - row : row) * storedWidth
                        + (fromRight ? storedWidth - 1 - column : column);
                System.arraycopy(source, from * bytes, target, (y * width + x) * bytes, bytes);
            }
        }
        return Tensor.wrap(stored.type(), MemorySegment.ofArray(target), height, width, stored.size(2));
    }
}
