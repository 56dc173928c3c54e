package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import java.util.Arrays;
import java.util.List;

/** Fits an image to the type, layout and size that an input declares. */
final class ImageInput {
    private ImageInput() {}

    static Tensor of(Picture picture, Port port) {
        ElementType type = port.type();
        List<Port.Size> sizes = port.shape();
        if (port.kind() != Port.Kind.TENSOR || type == null || !(type.isFloat() || type == ElementType.UINT8)) {
            throw refusal(port, "a float or uint8 tensor");
        }
        if (sizes == null || sizes.size() < 3 || sizes.size() > 4) {
            throw refusal(port, "three or four axes");
        }
        int first = sizes.size() - 3;
        if (first == 1 && sizes.getFirst().isFixed() && sizes.getFirst().value() != 1) {
            throw refusal(port, "a batch of one");
        }
        boolean channelsFirst = isChannels(sizes.get(first));
        if (channelsFirst == isChannels(sizes.getLast())) {
            throw refusal(port, "a fixed size of 1 or 3 for the channels, either before or after height and width");
        }
        int rowAxis = channelsFirst ? first + 1 : first;
        int channelAxis = channelsFirst ? first : first + 2;
        long[] shape = new long[sizes.size()];
        Arrays.fill(shape, 1);
        shape[channelAxis] = sizes.get(channelAxis).value();
        shape[rowAxis] = orElse(sizes.get(rowAxis), picture.height());
        shape[rowAxis + 1] = orElse(sizes.get(rowAxis + 1), picture.width());
        Picture.requireSize(shape[rowAxis], shape[rowAxis + 1]);
        Picture fitted =
                picture.withChannels((int) shape[channelAxis]).resized((int) shape[rowAxis], (int) shape[rowAxis + 1]);
        return Tensor.of(elements(fitted, channelsFirst, type), shape).convert(type);
    }

    private static float[] elements(Picture picture, boolean channelsFirst, ElementType type) {
        int channels = picture.planes().size();
        int pixels = picture.height() * picture.width();
        float[] elements = new float[channels * pixels];
        for (int channel = 0; channel < channels; channel++) {
            float[] plane = picture.planes().get(channel);
            for (int pixel = 0; pixel < pixels; pixel++) {
                elements[channelsFirst ? channel * pixels + pixel : pixel * channels + channel] =
                        type.isFloat() ? plane[pixel] : Math.round(255 * plane[pixel]);
            }
        }
        return elements;
    }

    private static boolean isChannels(Port.Size size) {
        return size.value() == 1 || size.value() == 3;
    }

    private static long orElse(Port.Size size, long free) {
        return size.isFixed() ? size.value() : free;
    }

    private static OnwardException refusal(Port port, String expected) {
        return new OnwardException("cannot tell how to give an image to the input '" + port.name() + "': expected "
                + expected + ", but found " + port.description() + "; give a .npy file instead");
    }
}
