package dev.onward.vision;

import static dev.onward.ElementType.UINT8;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.FontMetrics;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.geom.Rectangle2D;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import javax.imageio.ImageIO;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/** A copy of an image, to draw results on. Text needs a font, and without one boxes go unlabelled. */
public final class Drawing {
    private static final double GOLDEN_TURN = 0.618034;
    private static final int SMALLEST_TEXT = 11;
    private static final String NO_FONT =
            "drawing labels needs a font; install one, such as the packages fontconfig and fonts-dejavu-core";
    private static final boolean HAS_FONT = findFont();

    private final BufferedImage picture;
    private final Graphics2D pen;
    private final int textSize;

    private Drawing(BufferedImage picture) {
        this.picture = picture;
        this.textSize = Math.max(SMALLEST_TEXT, Math.max(picture.getWidth(), picture.getHeight()) / 50);
        this.pen = picture.createGraphics();
        pen.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        pen.setStroke(new BasicStroke(textSize / 6f));
        pen.setFont(new Font(Font.SANS_SERIF, Font.BOLD, textSize));
    }

    public static Drawing on(Image image) {
        BufferedImage picture = new BufferedImage(image.width(), image.height(), BufferedImage.TYPE_3BYTE_BGR);
        picture.getRaster()
                .setDataElements(0, 0, image.width(), image.height(), rgb(image).toByteArray());
        return new Drawing(picture);
    }

    private static Tensor rgb(Image image) {
        Image host = Image.of(image.pixels(), image.format()).unified();
        if (host.format() == PixelFormat.RGB && host.type() == UINT8) {
            return host.pixels();
        }
        Steps bytes =
                Steps.start().colour(PixelFormat.RGB).normalise(0, 1 / 255.0).convert(UINT8);
        try (Pipeline pipeline = bytes.compile(LoadOptions.on(Device.cpu()))) {
            return pipeline.run(host);
        }
    }

    /** Lists classes in the top left corner. */
    public Drawing classes(List<Classification> classes) {
        if (!HAS_FONT) {
            throw new OnwardException(NO_FONT);
        }
        float top = 0;
        for (Classification each : classes) {
            caption(
                    text(each.label(), each.score()),
                    colour(each.index()),
                    0,
                    top + pen.getFontMetrics().getHeight());
            top += pen.getFontMetrics().getHeight();
        }
        return this;
    }

    /** Draws labelled boxes, with the best on top. */
    public Drawing boxes(List<Detection> detections) {
        for (Detection each : detections.reversed()) {
            Box box = each.box();
            pen.setColor(colour(each.index()));
            pen.draw(new Rectangle2D.Float(box.left(), box.top(), box.width(), box.height()));
        }
        for (Detection each : HAS_FONT ? detections.reversed() : List.<Detection>of()) {
            caption(
                    text(each.label(), each.score()),
                    colour(each.index()),
                    each.box().left() - textSize / 12f,
                    each.box().top());
        }
        return this;
    }

    /** Tints masks in the colours of their boxes, and draws those too. */
    public Drawing segments(List<Segment> segments) {
        for (Segment segment : segments.reversed()) {
            int tint = colour(segment.detection().index()).getRGB();
            for (int y = 0; y < picture.getHeight(); y++) {
                for (int x = 0; x < picture.getWidth(); x++) {
                    if (segment.mask().contains(x, y)) {
                        picture.setRGB(x, y, (picture.getRGB(x, y) >> 1 & 0x7f7f7f) + (tint >> 1 & 0x7f7f7f));
                    }
                }
            }
        }
        return boxes(segments.stream().map(Segment::detection).toList());
    }

    public BufferedImage picture() {
        return picture;
    }

    /** The picture as a file of a format such as {@code png} or {@code jpg}. */
    public byte[] encode(String format) {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (var out = new MemoryCacheImageOutputStream(file)) {
            if (!ImageIO.write(picture, format, out)) {
                throw new OnwardException("expected a format such as png or jpg, but found '" + format + "'");
            }
        } catch (IOException e) {
            throw new OnwardException("the picture cannot be encoded: " + e.getMessage(), e);
        }
        return file.toByteArray();
    }

    /** Writes text on a plate above a point, moved inside the picture if need be. */
    private void caption(String text, Color plate, float left, float bottom) {
        FontMetrics metrics = pen.getFontMetrics();
        float margin = textSize / 4f;
        float width = metrics.stringWidth(text) + 2 * margin;
        float x = Math.max(0, Math.min(left, picture.getWidth() - width));
        float y = Math.max(0, bottom - metrics.getHeight());
        pen.setColor(plate);
        pen.fill(new Rectangle2D.Float(x, y, width, metrics.getHeight()));
        pen.setColor(Color.BLACK);
        pen.drawString(text, x + margin, y + metrics.getAscent());
    }

    /** Servers and containers often have no font, which the JDK reports in several ways. */
    private static boolean findFont() {
        try {
            Graphics2D trial = new BufferedImage(1, 1, BufferedImage.TYPE_3BYTE_BGR).createGraphics();
            return trial.getFontMetrics().getHeight() > 0;
        } catch (RuntimeException | InternalError | LinkageError _) {
            System.getLogger(Drawing.class.getName()).log(System.Logger.Level.WARNING, NO_FONT);
            return false;
        }
    }

    private static String text(String label, float score) {
        return String.format(Locale.ROOT, "%s %.2f", label, score);
    }

    /** Light enough for black text, and far apart for classes that are neighbours. */
    private static Color colour(int index) {
        return Color.getHSBColor((float) (0.1 + index * GOLDEN_TURN % 1), 0.6f, 1);
    }
}
