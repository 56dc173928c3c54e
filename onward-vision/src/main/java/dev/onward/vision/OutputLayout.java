package dev.onward.vision;

import java.util.Locale;

/** How a detector's outputs hold its boxes. Coordinates are pixels of the model's input, except for DETR. */
public enum OutputLayout {
    /** [batch, boxes, 5 + classes]: centre, size, objectness and class scores, before suppression. */
    YOLOV5,
    /** [batch, 4 + classes, boxes]: centre, size and class scores, before suppression. YOLO11 has it too. */
    YOLOV8,
    /** Logits [batch, queries, classes + 1] whose last class is "nothing", and centres and sizes from 0 to 1. */
    DETR,
    /** Corners, integer labels and scores as three outputs, as torchvision's detectors give them. */
    BOXES,
    /** [batch, boxes, 6]: corners, score and label, as a YOLO that needs no suppression gives them. */
    ROWS;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
