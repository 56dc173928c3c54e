package dev.onward.vision;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;

/** A set of the pixels of an image. */
public final class Mask {
    private final int width;
    private final int height;
    private final int[] words;

    /** @param words rows that each start a new word, with the leftmost pixel in the lowest bit */
    Mask(int width, int height, int[] words) {
        this.width = width;
        this.height = height;
        this.words = words;
    }

    public int width() {
        return width;
    }

    public int height() {
        return height;
    }

    public boolean contains(int x, int y) {
        int word =
                Objects.checkIndex(y, height) * (words.length / height) + Objects.checkIndex(x, width) / Integer.SIZE;
        return (words[word] >> (x % Integer.SIZE) & 1) != 0;
    }

    /** The number of pixels in the set. */
    public int area() {
        return Arrays.stream(words).map(Integer::bitCount).sum();
    }

    /** COCO's uncompressed form: the lengths of the runs down the columns, outside and inside in turn. */
    public int[] runs() {
        IntStream.Builder runs = IntStream.builder();
        boolean inside = false;
        int length = 0;
        for (int x = 0; x < width; x++) {
            for (int y = 0; y < height; y++, length++) {
                if (contains(x, y) != inside) {
                    runs.add(length);
                    inside = !inside;
                    length = 0;
                }
            }
        }
        return runs.add(length).build().toArray();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Mask that
                && width == that.width
                && height == that.height
                && Arrays.equals(words, that.words);
    }

    @Override
    public int hashCode() {
        return 31 * width + Arrays.hashCode(words);
    }

    @Override
    public String toString() {
        return area() + " pixels of " + width + "x" + height;
    }
}
