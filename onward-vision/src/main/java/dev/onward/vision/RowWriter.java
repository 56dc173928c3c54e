package dev.onward.vision;

import static dev.onward.vision.Recipe.CHANNELS;

import java.util.Arrays;
import java.util.function.Supplier;

/** Writes one thread's rows of a recipe's result: the margins, and the resized image in its type and layout. */
abstract class RowWriter {
    private final Grid grid;
    private final Recipe recipe;
    /** The distance between the pixels of a row. */
    final int step;

    private RowWriter(Grid grid, Recipe recipe) {
        this.grid = grid;
        this.recipe = recipe;
        this.step = recipe.isPlanar() ? 1 : CHANNELS;
    }

    abstract void fill(int at, int count, int level, Recipe.Channel channel);

    abstract void put(int at, int[] levels, Recipe.Channel channel);

    final void write(int y, RowBlender blender) {
        boolean inside = y >= grid.top && y - grid.top < grid.rows.sources.length;
        int end = inside ? grid.left + grid.columns.sources.length : 0;
        for (int i = 0; i < CHANNELS; i++) {
            Recipe.Channel channel = recipe.channels().get(i);
            int start = recipe.isPlanar() ? (i * grid.height + y) * grid.width : y * grid.width * CHANNELS + i;
            if (inside) {
                fill(start, grid.left, grid.fill, channel);
                put(start + grid.left * step, blender.levels(y - grid.top, channel.source()), channel);
            }
            fill(start + end * step, grid.width - end, grid.fill, channel);
        }
    }

    static Supplier<RowWriter> of(byte[] target, Grid grid, Recipe recipe) {
        return () -> new RowWriter(grid, recipe) {
            @Override
            void fill(int at, int count, int level, Recipe.Channel channel) {
                for (int x = 0; x < count; x++) {
                    target[at + x * step] = (byte) level;
                }
            }

            @Override
            void put(int at, int[] levels, Recipe.Channel channel) {
                for (int x = 0; x < levels.length; x++) {
                    target[at + x * step] = (byte) levels[x];
                }
            }
        };
    }

    static Supplier<RowWriter> of(float[] target, Grid grid, Recipe recipe) {
        return () -> new RowWriter(grid, recipe) {
            private final float[] row = new float[step == 1 ? 0 : grid.columns.sources.length];

            @Override
            void fill(int at, int count, int level, Recipe.Channel channel) {
                float value = (level - channel.shift()) / channel.divisor();
                if (step == 1) {
                    Arrays.fill(target, at, at + count, value);
                }
                for (int x = 0; step > 1 && x < count; x++) {
                    target[at + x * step] = value;
                }
            }

            @Override
            void put(int at, int[] levels, Recipe.Channel channel) {
                scale(levels, channel.shift(), channel.divisor(), step == 1 ? target : row, step == 1 ? at : 0);
                for (int x = 0; x < row.length; x++) {
                    target[at + x * step] = row[x];
                }
            }
        };
    }

    private static void scale(int[] levels, float shift, float divisor, float[] target, int at) {
        for (int x = 0; x < levels.length; x++) {
            target[at + x] = (levels[x] - shift) / divisor;
        }
    }
}
