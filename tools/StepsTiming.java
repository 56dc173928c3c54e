import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.vision.Image;
import dev.onward.vision.Pipeline;
import dev.onward.vision.Resampler;
import dev.onward.vision.Steps;
import java.nio.file.Path;
import java.util.Arrays;

/** For compare_images.py: prints the median milliseconds to letterbox and normalise an image file's pixels. */
final class StepsTiming {
    private static final int CALLS = 600;

    public static void main(String[] args) {
        Image image = Image.read(Path.of(args[0]));
        Steps steps = Steps.start()
                .letterbox(640, 640, Resampler.OPENCV_LINEAR, 114)
                .normalise(0, 1)
                .channelsFirst();
        try (Pipeline pipeline = steps.compile(LoadOptions.on(Device.cpu()).withThreads(Integer.parseInt(args[1])))) {
            long[] nanos = new long[CALLS];
            // The first half warms up, and is overwritten.
            for (int call = 0; call < 2 * CALLS; call++) {
                long start = System.nanoTime();
                pipeline.run(image);
                nanos[call % CALLS] = System.nanoTime() - start;
            }
            Arrays.sort(nanos);
            System.out.println(nanos[CALLS / 2] / 1e6);
        }
    }
}
