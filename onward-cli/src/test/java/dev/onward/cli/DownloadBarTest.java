package dev.onward.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;

class DownloadBarTest {
    /** The library swallows its errors, so a class that an exclusion took away shows only as silence. */
    @Test
    void drawsWithoutNativeCode() {
        StringWriter err = new StringWriter();
        try (DownloadBar bar = new DownloadBar("onnx/model.onnx", 90_000_000, new PrintWriter(err))) {
            bar.reached(90_000_000);
        }
        assertThat(err.toString()).contains("model.onnx 100%", "90/90 MB");
    }
}
