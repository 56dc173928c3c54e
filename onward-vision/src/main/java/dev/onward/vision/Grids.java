package dev.onward.vision;

import org.jspecify.annotations.Nullable;

/** The grids of a recipe. The latest is kept, since the frames of a video all have one size. */
final class Grids {
    private final Recipe recipe;
    private volatile @Nullable Grid last;

    Grids(Recipe recipe) {
        this.recipe = recipe;
    }

    Grid of(Image image) {
        Grid grid = last;
        if (grid == null || grid.sourceWidth != image.width() || grid.sourceHeight != image.height()) {
            grid = new Grid(image.width(), image.height(), recipe.frame(image.width(), image.height()));
            last = grid;
        }
        return grid;
    }
}
