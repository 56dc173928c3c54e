package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Extents;
import dev.onward.ops.Fourier;
import dev.onward.ops.Pads;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.Collections;
import java.util.List;

/** The short-time Fourier transform, and the ways from its complex result back to real tensors. */
final class SignalOperators {
    /** A complex tensor, as a real one with a last axis of two parts. */
    record Complex(Handle parts) {}

    private SignalOperators() {}

    static void register(Table t) {
        String frames = "self, n_fft, hop_length=None, win_length=None, window=None, ";
        String options = "normalized=False, onesided=None, return_complex=None, align_to_window=None";
        t.add("stft", frames + "center, pad_mode:str, " + options, c -> {
            Object padding = c.context().list(Collections.nCopies(2, Values.integer(c.fixed(1) / 2)));
            return transform(c, c.flag(5) ? c.compute("pad", c.get(0), padding, c.get(6)) : c.self(), 7);
        });
        t.add("stft", frames + options, c -> transform(c, c.self(), 5));
        t.add("hann_window", "window_length, periodic:bool=True, dtype=None", c -> {
            Dim length = Extents.size(c.g(), c.size(0));
            ElementType type = c.type(2, ElementType.FLOAT32);
            Expr period = length.minus(c.flag(1) ? 0 : 1).to(F64);
            return c.g().map(
                            type,
                            List.of(length),
                            index -> Casts.convert(
                                    length.eq(Dim.ONE)
                                            .select(
                                                    period.constant(1),
                                                    index.getFirst()
                                                            .to(F64)
                                                            .mul(2 * Math.PI)
                                                            .div(period)
                                                            .cos()
                                                            .mul(-0.5)
                                                            .add(0.5)),
                                    type));
        });
        t.add("view_as_real", "self:complex", c -> ((Complex) c.get(0)).parts);
        t.add("view_as_complex", "self", c -> new Complex(c.handle(0)));
        t.add("real", "self:complex", c -> part(c, 0));
        t.add("imag", "self:complex", c -> part(c, 1));
        t.add("abs", "self:complex", c -> c.invoke("hypot", part(c, 0), part(c, 1)));
        t.add("angle", "self:complex", c -> c.invoke("atan2", part(c, 1), part(c, 0)));
    }

    private static Object part(Call c, int which) {
        return c.invoke("select", ((Complex) c.get(0)).parts, -1, which);
    }

    /** Without {@code return_complex}, as in every old file, the result keeps its last axis of parts. */
    private static Object transform(Call c, Val signal, int optionsAt) {
        GraphBuilder g = c.g();
        c.refuseIf(c.flag(optionsAt + 3), "align_to_window");
        long length = c.fixed(1);
        long width = c.has(3) ? c.fixed(3) : length;
        Val taper = c.has(4) ? c.tensor(4) : g.map(signal.element(), Dim.list(width), _ -> Expr.of(signal.scalar(), 1));
        Val window = Pads.constant(
                g,
                taper,
                Dim.list((length - width) / 2),
                Dim.list((length - width + 1) / 2),
                Expr.of(signal.scalar(), 0));
        List<Integer> batch = signal.rank() == 1 ? List.of(0) : List.of();
        Val frames = Fourier.shortTime(
                g,
                Reshapes.unsqueeze(g, Reshapes.unsqueeze(g, signal, batch), List.of(2)),
                Dim.of(c.has(2) ? c.fixed(2) : length / 4),
                Dim.of(length),
                window,
                !c.has(optionsAt + 1) || c.flag(optionsAt + 1));
        Val spectrum = Reshapes.squeeze(g, Shapes.transpose(g, frames, List.of(0, 2, 1, 3)), batch);
        Val scaled =
                c.flag(optionsAt) ? Elementwise.unary(g, spectrum, x -> x.div(Math.sqrt((double) length))) : spectrum;
        return c.flag(optionsAt + 2) ? new Complex(c.context().tensor(scaled)) : scaled;
    }
}
