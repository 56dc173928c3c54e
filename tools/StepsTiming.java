import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.vision.Image;
import dev.onward.vision.Pipeline;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.Resampler;
import dev.onward.vision.Steps;
import java.util.Arrays;
import java.util.Random;

/**
 * For compare_images.py: takes a number of threads and sizes such as 1920x1080. For each size it prints the median
 * milliseconds to letterbox and normalise a BGR frame, into a new tensor and into an array that is used again.
 */
final class StepsTiming {
    private static final int CALLS = 400;
    private static final int SIZE = 640;

    public static void main(String[] args) {
        Steps steps = Steps.start()
                .letterbox(SIZE, SIZE, Resampler.OPENCV_LINEAR, 114)
                .colour(PixelFormat.RGB)
                .normalise(0, 1)
                .channelsFirst();
        float[] target = new float[3 * SIZE * SIZE];
        try (Pipeline pipeline = steps.compile(LoadOptions.on(Device.cpu()).withThreads(Integer.parseInt(args[0])))) {
            for (String size : Arrays.copyOfRange(args, 1, args.length)) {
                int width = Integer.parseInt(size.split("x")[0]);
                int height = Integer.parseInt(size.split("x")[1]);
                byte[] noise = new byte[width * height * 3];
                new Random(0).nextBytes(noise);
                Image frame = Image.frame(noise, width, height, width * 3, PixelFormat.BGR);
                System.out.println(median(() -> pipeline.run(frame)) + " " + median(() -> pipeline.run(frame, target)));
            }
        }
    }

    private static double median(Runnable work) {
        long[] nanos = new long[CALLS];
        // The earlier rounds warm up, and are overwritten.
        for (int call = 0; call < 3 * CALLS; call++) {
            long start = System.nanoTime();
            work.run();
            nanos[call % CALLS] = System.nanoTime() - start;
        }
        Arrays.sort(nanos);
        return nanos[CALLS / 2] / 1e6;
    }
}
