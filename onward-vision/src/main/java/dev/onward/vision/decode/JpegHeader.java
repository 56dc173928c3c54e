package dev.onward.vision.decode;

import com.drew.imaging.jpeg.JpegMetadataReader;
import com.drew.imaging.jpeg.JpegProcessingException;
import com.drew.metadata.Metadata;
import com.drew.metadata.adobe.AdobeJpegDirectory;
import com.drew.metadata.adobe.AdobeJpegReader;
import com.drew.metadata.exif.ExifReader;
import com.drew.metadata.jfif.JfifDirectory;
import com.drew.metadata.jfif.JfifReader;
import com.drew.metadata.jpeg.JpegComponent;
import com.drew.metadata.jpeg.JpegDirectory;
import com.drew.metadata.jpeg.JpegReader;
import dev.onward.OnwardException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * What the segments ahead of a JPEG's pixels say.
 *
 * @param hasChroma whether the first three components are luma and chroma
 */
public record JpegHeader(int components, boolean hasChroma, int orientation, long pixels) {
    /** Empty for another kind of file. */
    public static Optional<JpegHeader> of(byte[] file) {
        if (!isMarker(file, 0, 0xd8)) {
            return Optional.empty();
        }
        try {
            Metadata metadata = JpegMetadataReader.readMetadata(
                    new ByteArrayInputStream(file),
                    List.of(new JpegReader(), new JfifReader(), new AdobeJpegReader(), new ExifReader()));
            return Optional.ofNullable(metadata.getFirstDirectoryOfType(JpegDirectory.class))
                    .map(frame -> of(frame, metadata));
        } catch (JpegProcessingException | IOException | RuntimeException e) {
            throw new OnwardException("the image cannot be decoded: its header is damaged or cut off", e);
        }
    }

    /** Whether nothing is missing from the end of a file, or added to it. */
    public static boolean endsProperly(byte[] file) {
        return isMarker(file, file.length - 2, 0xd9);
    }

    private static boolean isMarker(byte[] file, int at, int code) {
        return file.length >= 2 && file[at] == (byte) 0xff && file[at + 1] == (byte) code;
    }

    private static JpegHeader of(JpegDirectory frame, Metadata metadata) {
        StringBuilder names = new StringBuilder();
        for (JpegComponent component; (component = frame.getComponent(names.length())) != null; ) {
            names.append((char) component.getComponentId());
        }
        AdobeJpegDirectory adobe = metadata.getFirstDirectoryOfType(AdobeJpegDirectory.class);
        Integer transform = adobe == null ? null : adobe.getInteger(AdobeJpegDirectory.TAG_COLOR_TRANSFORM);
        // This is the order in which libjpeg weighs the evidence.
        boolean chroma = switch (names.length()) {
            case 3 ->
                metadata.containsDirectoryOfType(JfifDirectory.class)
                        || (transform != null ? transform != 0 : !"RGB".contentEquals(names));
            case 4 -> transform != null && transform != 0;
            default -> false;
        };
        long pixels = (long) Objects.requireNonNullElse(frame.getInteger(JpegDirectory.TAG_IMAGE_WIDTH), 0)
                * Objects.requireNonNullElse(frame.getInteger(JpegDirectory.TAG_IMAGE_HEIGHT), 0);
        return new JpegHeader(names.length(), chroma, Orientations.of(metadata), pixels);
    }
}
