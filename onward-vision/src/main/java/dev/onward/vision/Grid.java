package dev.onward.vision;

import static dev.onward.ElementType.UINT8;
import static dev.onward.ops.Images.LINEAR_BITS;

import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ops.Images;
import java.util.BitSet;

/** Where the pixels of a frame come from, for one size of image. */
final class Grid {
    final int sourceWidth;
    final int sourceHeight;
    final int width;
    final int height;
    /** The margins before the resized image. */
    final int left;

    final int top;
    final int fill;
    final Axis columns;
    final Axis rows;
    /** The source rows that have a share in the result. */
    final BitSet rowsRead = new BitSet();

    /** For each position of the resized image, its first source pixel and the share of the next one. */
    static final class Axis {
        final int[] sources;
        final int[] shares;

        private Axis(int from, int to) {
            sources = new int[to];
            shares = new int[to];
            for (int i = 0; i < to; i++) {
                double exact = Math.clamp((i + 0.5) * from / to - 0.5, 0, from - 1);
                long fixed = (long) Math.rint(exact * (1 << LINEAR_BITS));
                sources[i] = (int) (fixed >> LINEAR_BITS);
                shares[i] = (int) fixed & ((1 << LINEAR_BITS) - 1);
            }
        }
    }

    Grid(int sourceWidth, int sourceHeight, Recipe.Frame frame) {
        this.sourceWidth = sourceWidth;
        this.sourceHeight = sourceHeight;
        this.width = (int) frame.width().value();
        this.height = (int) frame.height().value();
        this.left = (int) -frame.left().value();
        this.top = (int) -frame.top().value();
        this.fill =
                (int) Images.quantise(Expr.of(Scalar.F32, frame.fill()), UINT8).bits();
        this.columns = new Axis(sourceWidth, (int) frame.innerWidth().value());
        this.rows = new Axis(sourceHeight, (int) frame.innerHeight().value());
        for (int y = 0; y < rows.sources.length; y++) {
            rowsRead.set(rows.sources[y], rows.sources[y] + (rows.shares[y] == 0 ? 1 : 2));
        }
    }
}
