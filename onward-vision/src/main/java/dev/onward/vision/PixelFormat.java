package dev.onward.vision;

/** What the channels of an image are. */
public enum PixelFormat {
    GREY(1),
    RGB(3),
    BGR(3),
    RGBA(4),
    /** A plane of luma, and below it half as many rows of U and V in turn; in the video range of ITU-R BT.601. */
    NV12(1);

    private final int channels;

    PixelFormat(int channels) {
        this.channels = channels;
    }

    /** The samples of one pixel in a row. */
    public int channels() {
        return channels;
    }
}
