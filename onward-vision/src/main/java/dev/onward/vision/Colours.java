package dev.onward.vision;

import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Images;
import dev.onward.ops.Indices;
import dev.onward.ops.Tuples;
import java.util.List;
import java.util.function.Function;

/** Converts between pixel formats, by ITU-R BT.601. Images are [1, channels, height, width]. */
final class Colours {
    private Colours() {}

    /** The sample of full brightness. */
    static double white(ElementType type) {
        return type.isFloat() ? 1 : Math.pow(2, type.bits()) - 1;
    }

    static Val convert(GraphBuilder g, Val x, PixelFormat from, PixelFormat to) {
        return g.map(x.element(), Indices.with(x.shape(), 1, Dim.of(to.channels())), index -> {
            Function<Dim, Expr> rgb = channel -> x.at(Indices.with(
                    index,
                    1,
                    switch (from) {
                        case GREY -> Dim.ZERO;
                        case BGR -> Dim.of(2).minus(channel);
                        default -> channel;
                    }));
            Dim channel = index.get(1);
            return switch (to) {
                case GREY ->
                    Images.quantise(Images.luma(colour -> rgb.apply(colour).to(F32)), x.element());
                case BGR -> rgb.apply(Dim.of(2).minus(channel));
                case RGBA ->
                    channel.eq(Dim.of(3)).select(Expr.of(x.scalar(), white(x.element())), rgb.apply(channel.min(2)));
                default -> rgb.apply(channel);
            };
        });
    }

    /** RGB from a frame [height * 3 / 2, width, 1]. */
    static Val fromNv12(GraphBuilder g, Val frame) {
        Dim height = frame.dim(0).floorDiv(3).times(2);
        return g.map(UINT8, List.of(Dim.ONE, Dim.of(3), height, frame.dim(1)), index -> {
            Dim row = height.plus(index.get(2).floorDiv(2));
            Dim column = index.get(3).floorDiv(2).times(2);
            Expr luma = frame.at(index.get(2), index.get(3), Dim.ZERO)
                    .to(F32)
                    .sub(16)
                    .max(0)
                    .mul(1.164);
            Expr u = frame.at(row, column, Dim.ZERO).to(F32).sub(128);
            Expr v = frame.at(row, column.plus(1), Dim.ZERO).to(F32).sub(128);
            Expr chroma = Tuples.pick(
                    index.get(1), List.of(v.mul(1.596), u.mul(-0.391).sub(v.mul(0.813)), u.mul(2.018)));
            return Images.quantise(luma.add(chroma), UINT8);
        });
    }
}
