package dev.onward.vision;

/** A rectangle in pixels. An image reaches from 0 to its width, so pixel 0 has its centre at 0.5. */
public record Box(float left, float top, float right, float bottom) {
    public float width() {
        return right - left;
    }

    public float height() {
        return bottom - top;
    }
}
