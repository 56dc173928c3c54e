package dev.onward.vision;

import static dev.onward.ElementType.UINT8;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import java.util.List;

/**
 * How a model's input takes an image.
 *
 * @param width the size that it fixes, or -1; likewise the height
 * @param batch the size of its batch axis, -1 if that is free, or 0 if it has none
 */
public record ImagePort(ElementType type, boolean channelsFirst, int channels, int width, int height, int batch) {
    /** Refuses an input whose declaration does not tell. */
    public static ImagePort of(Port port) {
        ElementType type = port.type();
        List<Port.Size> sizes = port.shape();
        if (port.kind() != Port.Kind.TENSOR || type == null || !(type.isFloat() || type == UINT8)) {
            throw refusal(port, "a float or uint8 tensor");
        }
        if (sizes == null || sizes.size() < 3 || sizes.size() > 4) {
            throw refusal(port, "three or four axes");
        }
        int[] shape = sizes.stream()
                .mapToInt(size -> Math.clamp(size.value(), -1, Integer.MAX_VALUE))
                .toArray();
        int first = shape.length - 3;
        boolean channelsFirst = isChannels(shape[first]);
        if (channelsFirst == isChannels(shape[first + 2])) {
            throw refusal(port, "a fixed size of 1 or 3 for the channels, either before or after height and width");
        }
        int rows = channelsFirst ? first + 1 : first;
        return new ImagePort(
                type,
                channelsFirst,
                shape[channelsFirst ? first : first + 2],
                shape[rows + 1],
                shape[rows],
                first == 0 ? 0 : shape[0]);
    }

    private static boolean isChannels(int size) {
        return size == 1 || size == 3;
    }

    private static OnwardException refusal(Port port, String expected) {
        return new OnwardException("cannot tell how to give an image to the input '" + port.name() + "': expected "
                + expected + ", but found " + port.description());
    }

    /** RGB or grey. */
    public PixelFormat format() {
        return channels == 1 ? PixelFormat.GREY : PixelFormat.RGB;
    }

    /** The last steps, which give the type and the layout. */
    public Steps finish() {
        Steps typed = Steps.start().convert(type);
        return channelsFirst ? typed.channelsFirst() : typed;
    }
}
