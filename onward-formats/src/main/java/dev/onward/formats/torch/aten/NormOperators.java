package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;

import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.values.Special;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Shapes;
import java.util.List;

/** Normalisations and softmax. The native forms also return statistics, which only training reads. */
final class NormOperators {
    private static final String STATISTICS = "input, weight, bias, running_mean, running_var, ";

    private NormOperators() {}

    static void register(Table t) {
        t.add("softmax", "self, dim, dtype=None", c -> Normalisations.softmax(c.g(), typed(c), c.axes(1)));
        t.add("log_softmax", "self, dim, dtype=None", c -> Normalisations.logSoftmax(c.g(), typed(c), c.axes(1)));
        t.add(
                "_softmax _log_softmax",
                "self, dim, half_to_float",
                c -> c.invoke(
                        c.name().substring(1), c.get(0), c.get(1), c.flag(2) ? Dtype.FLOAT32.number() : Values.NONE));
        t.add("batch_norm", STATISTICS + "training, momentum, eps, cudnn_enabled", c -> batch(c, c.flag(5), c.real(7)));
        t.add(
                "native_batch_norm _native_batch_norm_legit",
                STATISTICS + "training, momentum, eps",
                c -> withStatistics(batch(c, c.flag(5), c.real(7))));
        t.add(
                "_native_batch_norm_legit_no_training",
                STATISTICS + "momentum, eps",
                c -> withStatistics(batch(c, false, c.real(6))));
        t.add(
                "instance_norm",
                STATISTICS + "use_input_stats, momentum, eps, cudnn_enabled",
                c -> c.flag(5)
                        ? perChannel(c, Normalisations.instances(c.g(), c.self(), c.real(7)), 1)
                        : batch(c, false, c.real(7)));
        t.add(
                "group_norm",
                "input, num_groups, weight=None, bias=None, eps=1e-5, cudnn_enabled=True",
                c -> perChannel(c, groups(c, c.small(1), c.real(4)), 2));
        t.add(
                "native_group_norm",
                "input, weight, bias, N, C, HxW, group, eps",
                c -> withStatistics(perChannel(c, groups(c, c.small(6), c.real(7)), 1)));
        t.add(
                "layer_norm",
                "input, normalized_shape, weight=None, bias=None, eps=1e-5, cudnn_enable=True",
                NormOperators::layer);
        t.add("native_layer_norm", "input, normalized_shape, weight, bias, eps", c -> withStatistics(layer(c)));
        t.add("rms_norm", "input, normalized_shape, weight=None, eps=None", c -> {
            double epsilon = c.has(3) ? c.real(3) : c.self().scalar() == F64 ? Math.ulp(1.0) : Math.ulp(1f);
            Val unit = Normalisations.rootMeanSquare(c.g(), c.self(), lastAxes(c), epsilon);
            return c.has(2) ? Normalisations.affine(c.g(), unit, c.tensor(2), null) : unit;
        });
        t.add("_weight_norm", "v, g, dim=0", c -> {
            Reduction over = Reduction.of(
                    c.g(),
                    c.self().shape(),
                    Indices.without(Indices.range(0, c.self().rank()), c.axis(2)),
                    true);
            return c.invoke("mul", c.get(0), c.invoke("div", c.get(1), Reductions.norm(over, c.self(), 2)));
        });
    }

    private static Val typed(Call c) {
        return Elementwise.cast(c.g(), c.self(), c.type(2, c.self().element()));
    }

    private static Tuple withStatistics(Val result) {
        return Tuple.of(List.of(result, Special.UNINITIALISED, Special.UNINITIALISED));
    }

    private static Val orElse(Call c, int at, long value) {
        return c.has(at) ? c.tensor(at) : Fills.scalar(c.g(), c.self().element(), Values.integer(value));
    }

    private static Val perChannel(Call c, Val x, int weightAt) {
        return c.has(weightAt) || c.has(weightAt + 1)
                ? Normalisations.perChannel(c.g(), x, orElse(c, weightAt, 1), orElse(c, weightAt + 1, 0))
                : x;
    }

    private static Val batch(Call c, boolean ofInput, double epsilon) {
        Val x = c.self();
        if (!ofInput) {
            return Normalisations.batch(c.g(), x, orElse(c, 1, 1), orElse(c, 2, 0), c.tensor(3), c.tensor(4), epsilon);
        }
        c.refuseIf(c.has(3), "training on (call eval() on the model before saving it)");
        return perChannel(
                c,
                Normalisations.Moments.of(c.g(), x, Indices.without(Indices.range(0, x.rank()), 1))
                        .standardise(x, epsilon),
                1);
    }

    private static Val groups(Call c, int count, double epsilon) {
        Val grouped = Normalisations.inGroups(c.g(), c.self(), count);
        return Shapes.reshape(
                c.g(),
                Normalisations.instances(c.g(), grouped, epsilon),
                c.self().shape());
    }

    private static List<Integer> lastAxes(Call c) {
        Val x = c.self();
        int first = x.rank() - c.sizes(1).size();
        Operands.requireShape(c.g(), "an input", x, Indices.join(x.shape().subList(0, first), c.sizes(1)));
        return Indices.range(first, x.rank());
    }

    private static Val layer(Call c) {
        List<Integer> axes = lastAxes(c);
        Val x = Shapes.reshape(
                c.g(),
                c.self(),
                Indices.join(c.self().shape().subList(0, c.self().rank() - axes.size()), c.sizes(1)));
        Val unit = Normalisations.Moments.of(c.g(), x, axes).standardise(x, c.real(4));
        return c.has(2) || c.has(3) ? Normalisations.affine(c.g(), unit, orElse(c, 2, 1), c.optional(3)) : unit;
    }
}
