package dev.onward.vision;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.UINT8;
import static dev.onward.vision.Recipe.CHANNELS;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.ir.Sizes;
import dev.onward.threads.Pieces;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a recipe on the CPU from the caller's pixels straight into a Java array, with the bits that the graph gives. A
 * graph works in memory of its own, and copying a frame in and the result out takes longer than all of this.
 */
final class OnePass {
    /** About so many pixels make a piece of work. */
    private static final int PIECE = 1 << 13;
    /** Fewer pieces than this are done before a helper has woken. */
    private static final int PIECES_PER_THREAD = 4;

    private static final int LARGEST_SPARE = 1 << 22;

    private final Recipe recipe;
    private final Grids grids;
    private final int threads;
    /** Clearing a new array takes one thread as long as filling it, so each call clears the next one's meanwhile. */
    private final AtomicReference<float @Nullable []> spare = new AtomicReference<>();

    private OnePass(Recipe recipe, int threads) {
        this.recipe = recipe;
        this.grids = new Grids(recipe);
        this.threads = threads;
    }

    /** For each kind of pixels on which the steps can run in this way. */
    static Map<Variants.Kind, OnePass> of(Steps steps, LoadOptions options) {
        Map<Variants.Kind, OnePass> passes = new ConcurrentHashMap<>();
        // Other limits than the default ones are for a graph to enforce.
        boolean allowed = options.device().kind() == Device.Kind.CPU
                && options.passes()
                && options.limits().equals(Limits.DEFAULT);
        for (PixelFormat format : PixelFormat.values()) {
            Recipe recipe = steps.recipe(format);
            if (allowed && recipe.isWhole()) {
                passes.put(new Variants.Kind(UINT8, format), new OnePass(recipe, options.threads()));
            }
        }
        return passes;
    }

    /** The input through which a graph takes the result. */
    Port port(String name) {
        ElementType type = recipe.isFloat() ? FLOAT32 : UINT8;
        return recipe.isPlanar()
                ? Port.tensor(name, type, CHANNELS, -1, -1)
                : Port.tensor(name, type, -1, -1, CHANNELS);
    }

    boolean isFloat() {
        return recipe.isFloat();
    }

    long[] shape(Image image) {
        Grid grid = grids.of(image);
        return recipe.isPlanar()
                ? new long[] {CHANNELS, grid.height, grid.width}
                : new long[] {grid.height, grid.width, CHANNELS};
    }

    Tensor run(Image image) {
        long[] shape = shape(image);
        int count = Sizes.count(shape);
        if (!recipe.isFloat()) {
            byte[] bytes = new byte[count];
            run(image, RowWriter.of(bytes, grids.of(image), recipe), () -> {});
            return Tensor.wrap(UINT8, MemorySegment.ofArray(bytes), shape);
        }
        float[] cleared = spare.getAndSet(null);
        float[] floats = cleared != null && cleared.length == count ? cleared : new float[count];
        boolean prepares = threads > 1 && recipe.sizing().isPresent() && count <= LARGEST_SPARE;
        run(image, RowWriter.of(floats, grids.of(image), recipe), () -> spare.set(prepares ? new float[count] : null));
        return Tensor.wrap(FLOAT32, MemorySegment.ofArray(floats), shape);
    }

    void run(Image image, float[] target) {
        run(image, RowWriter.of(target, grids.of(image), recipe), () -> {});
    }

    private void run(Image image, Supplier<RowWriter> writers, Runnable meanwhile) {
        Grid grid = grids.of(image);
        MemorySegment pixels = image.pixels().data();
        int rows = Math.ceilDiv(PIECE, grid.width);
        int bands = Math.ceilDiv(grid.height, rows);
        Supplier<IntConsumer> workers = () -> {
            RowBlender blender = new RowBlender(pixels, grid);
            RowWriter writer = writers.get();
            return piece -> {
                if (piece == 0) {
                    meanwhile.run();
                }
                for (int y = (piece - 1) * rows; piece > 0 && y < Math.min(piece * rows, grid.height); y++) {
                    writer.write(y, blender);
                }
            };
        };
        int wanted = Pieces.canShare(pixels) ? Math.min(threads, bands / PIECES_PER_THREAD) : 1;
        Pieces.run(1 + bands, wanted, workers, _ -> {});
    }
}
