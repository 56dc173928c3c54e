package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.values.Strides;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.stream.IntStream;

/** What a script can ask about a tensor or about the run. Every tensor says that it is dense and on the CPU. */
final class PropertyOperators {
    private PropertyOperators() {}

    static void register(Table t) {
        t.add("size shape sym_size", "self:tensor", PropertyOperators::shape);
        t.add("size sym_size", "self:tensor, dim", c -> shape(c).get(c.axis(1)));
        t.add("stride sym_stride", "self:tensor", c -> c.handle(0).strides());
        t.add(
                "stride sym_stride",
                "self:tensor, dim",
                c -> c.handle(0).strides().get(c.axis(1)));
        t.add("len", "t:tensor", c -> shape(c).getFirst());
        t.add("dim ndim", "self", c -> shape(c).size());
        t.add("numel sym_numel", "self", c -> Dim.product(shape(c)));
        t.add("_shape_as_tensor", "self", c -> Fills.vector(c.g(), shape(c)));
        t.add("dtype", "a", c -> Dtype.of(element(c)).number());
        t.add("element_size", "self", c -> element(c).bytes());
        t.add(
                "is_floating_point",
                "self",
                c -> element(c).isFloat() && c.handle(0).coding() == null);
        t.add("is_quantized", "a", c -> c.handle(0).coding() != null);
        t.add("is_contiguous", "self, *format", c -> Strides.isDense(c.handle(0)));
        t.add("is_complex", "self", c -> c.get(0) instanceof SignalOperators.Complex);
        t.add("device", "a", _ -> Pickled.Place.DEVICE);
        t.add("type", "self", _ -> "cpu");
        t.add("layout", "a", _ -> 0);
        t.add("get_default_dtype", "", _ -> Dtype.FLOAT32.number());
        t.add("is_cpu is_scripting", "*any", _ -> true);
        t.add(
                "is_cuda is_sparse is_nested is_mkldnn is_meta is_mps is_xpu is_xla _is_tracing is_tracing has_torch_function"
                        + " is_autocast_enabled is_autocast_cpu_enabled are_deterministic_algorithms_enabled",
                "*any",
                _ -> false);
        // As in a plain call from Python. PyTorch's transformer layers then take their general path, not nested
        // tensors.
        t.add("is_grad_enabled", "", _ -> true);
        t.add("requires_grad", "a", c -> element(c).isFloat());
        t.add(
                "tolist",
                "self",
                c -> nested(
                        c.g().read(pinned(c)),
                        c.handle(0).type().shape().stream()
                                .map(size -> c.context().pin(size.to(I64)))
                                .toList()));
        t.add("_assert_tensor_metadata", "a, size=None, stride=None, dtype=None", _ -> Values.NONE);
        t.add("sym_constrain_range sym_constrain_range_for_size", "size, min=None, max=None", _ -> Values.NONE);
    }

    private static List<Dim> shape(Call c) {
        return c.handle(0).type().shape();
    }

    private static ElementType element(Call c) {
        return c.handle(0).type().element();
    }

    private static Val pinned(Call c) {
        return Shapes.reshape(
                c.g(), c.self(), Dim.list(c.context().pin(c.self().count().to(I64))));
    }

    private static Object nested(List<Expr> elements, List<Long> shape) {
        if (shape.isEmpty()) {
            return Values.widened(elements.getFirst());
        }
        int rows = Values.length(shape.getFirst());
        int each = rows == 0 ? 0 : elements.size() / rows;
        return IntStream.range(0, rows)
                .mapToObj(i -> nested(elements.subList(i * each, (i + 1) * each), Indices.from(shape, 1)))
                .toList();
    }
}
