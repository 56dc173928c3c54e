package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Strides;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Reshapes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** New tensors, copies and conversions. What PyTorch leaves uninitialised is zero here. */
final class FactoryOperators {
    /** From this operator version on, {@code full} takes its type from its value. */
    private static final int TYPED_FULL = 5;

    private static final int DEFAULT_STEPS = 100;
    private static final int DEEPEST = 64;

    private FactoryOperators() {}

    static void register(Table t) {
        for (String name : List.of("zeros", "ones", "empty")) {
            Expr value = Values.integer(name.equals("ones") ? 1 : 0);
            t.add(name, "size, dtype=None", c -> full(c, c.sizes(0), value, c.type(1, ElementType.FLOAT32)));
            t.add(name + "_like", "self, dtype=None", c -> full(c, shape(c), value, c.type(1, element(c))));
            t.add("new_" + name, "self, size, dtype=None", c -> full(c, c.sizes(1), value, c.type(2, element(c))));
        }
        t.add(
                "full",
                "size, fill_value, dtype=None",
                c -> full(
                        c,
                        c.sizes(0),
                        c.get(1),
                        c.type(
                                2,
                                c.context().version() < TYPED_FULL ? ElementType.FLOAT32 : Promotion.type(c.get(1)))));
        t.add(
                "full_like fill",
                "self, fill_value, dtype=None",
                c -> full(c, shape(c), c.get(1), c.type(2, element(c))));
        t.add(
                "new_full",
                "self, size, fill_value, dtype=None",
                c -> full(c, c.sizes(1), c.get(2), c.type(3, element(c))));
        t.add("zero", "self", c -> full(c, shape(c), Values.integer(0), element(c)));
        t.add("scalar_tensor", "s, dtype=None", c -> asTensor(c, c.get(0), c.type(1, ElementType.FLOAT32)));
        t.add("NumToTensor", "a", c -> asTensor(c, c.get(0), c.number(0).type().storage()));
        t.add("as_tensor", "data:tensor, dtype=None", c -> converted(c, c.type(1, element(c)), false));
        t.add("tensor as_tensor", "data, dtype=None", FactoryOperators::literal);
        t.add(
                "arange",
                "start, end:number, step:number=1, dtype=None",
                c -> range(c, c.number(0), c.number(1), c.number(2), 3));
        t.add("arange", "end, dtype=None", c -> range(c, Values.integer(0), c.number(0), Values.integer(1), 1));
        t.add("linspace", "start, end, steps=None, dtype=None", c -> spaced(c, 3, x -> x));
        t.add(
                "logspace",
                "start, end, steps=None, base=10.0, dtype=None",
                c -> spaced(c, 4, x -> c.number(3).to(F64).pow(x)));
        t.add(
                "eye",
                "n, m=None, dtype=None",
                c -> Fills.eye(
                        c.g(),
                        c.type(2, ElementType.FLOAT32),
                        Extents.size(c.g(), c.size(0)),
                        Extents.size(c.g(), c.size(c.has(1) ? 1 : 0)),
                        0));
        t.add("clone lift_fresh_copy alias_copy detach_copy", "self", Call::self);
        t.add(
                "detach detach_ alias lift_fresh data cpu cuda pin_memory requires_grad_ resolve_conj resolve_neg",
                "self, *any",
                c -> c.get(0));
        t.add(
                "contiguous",
                "self, memory_format=0",
                c -> Strides.isDense(c.handle(0)) && c.fixed(1) == 0 ? c.get(0) : c.self());
        t.add("copy_", "self, src, non_blocking=False", c -> {
            Val source = asTensor(c, c.get(1), element(c));
            c.handle(0)
                    .write(
                            c.context(),
                            Reshapes.squeeze(
                                    c.g(), source, Indices.range(0, Math.max(0, source.rank() - shape(c).size()))));
            return c.get(0);
        });
        t.add("copy", "self, src, non_blocking=False", c -> c.invoke("copy_", c.self(), c.get(1)));
        t.add("type_as", "self, other", c -> converted(c, c.handle(1).type().element(), false));
        t.add("_to_copy", "self, dtype=None", c -> converted(c, c.type(1, element(c)), true));
        t.add(
                "to",
                "self, other:tensor, non_blocking=False, copy=False, *format",
                c -> converted(c, c.handle(1).type().element(), c.flag(3)));
        t.add(
                "to",
                "self, dtype:int=None, non_blocking:bool=False, copy=False, *format",
                c -> converted(c, c.type(1, element(c)), c.flag(3)));
        t.add(
                "to",
                "self, device, dtype:int=None, non_blocking=False, copy=False, *format",
                c -> converted(c, c.type(2, element(c)), c.flag(4)));
        for (String name : List.of("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double")) {
            t.add(
                    "_cast_" + name,
                    "self, non_blocking=False",
                    c -> converted(c, Dtype.ofName(name).type(), false));
        }
    }

    private static List<Dim> shape(Call c) {
        return c.handle(0).type().shape();
    }

    private static ElementType element(Call c) {
        return c.handle(0).type().element();
    }

    /** A tensor or a number, as a tensor of some type. */
    static Val asTensor(Call c, Object value, ElementType type) {
        return value instanceof Handle tensor
                ? Elementwise.cast(c.g(), tensor.read(c.context()), type)
                : Fills.scalar(c.g(), type, Casts.convert(Values.number(c.context(), value), type));
    }

    private static Object converted(Call c, ElementType type, boolean copies) {
        return type == element(c) && !copies ? c.get(0) : Elementwise.cast(c.g(), c.self(), type);
    }

    private static Val full(Call c, List<Dim> sizes, Object value, ElementType type) {
        Expr element = value instanceof Expr number
                ? Casts.convert(number, type)
                : Operands.only(c.g(), "the value", asTensor(c, value, type));
        return c.g().map(type, Extents.sizes(c.g(), sizes), _ -> element);
    }

    private static Val literal(Call c) {
        List<Dim> shape = new ArrayList<>();
        List<Object> level = List.of(c.get(0));
        while (!level.isEmpty() && !(level.getFirst() instanceof Expr)) {
            List<List<Object>> rows =
                    level.stream().map(row -> Values.items(c.context(), row)).toList();
            int length = rows.getFirst().size();
            c.refuseIf(
                    shape.size() > DEEPEST || rows.stream().anyMatch(row -> row.size() != length),
                    "rows of different lengths");
            Values.length((long) rows.size() * length);
            shape.add(Dim.of(length));
            level = rows.stream().flatMap(List::stream).toList();
        }
        ElementType type = c.type(1, level.isEmpty() ? ElementType.FLOAT32 : Promotion.of(level));
        return c.g().tensorOf(
                        type,
                        shape,
                        level.stream()
                                .map(item -> Casts.convert(Values.number(c.context(), item), type))
                                .toList());
    }

    private static Val range(Call c, Expr start, Expr end, Expr step, int typeAt) {
        Scalar wide =
                start.type().isFloat() || end.type().isFloat() || step.type().isFloat() ? F64 : I64;
        Val all = Fills.range(c.g(), wide.storage(), start.to(wide), end.to(wide), step.to(wide));
        return Elementwise.cast(c.g(), all, c.type(typeAt, wide == F64 ? ElementType.FLOAT32 : ElementType.INT64));
    }

    /** Only files of old operator versions leave the steps out. */
    private static Val spaced(Call c, int typeAt, UnaryOperator<Expr> function) {
        Dim steps = c.has(2) ? Extents.size(c.g(), c.size(2)) : Dim.of(DEFAULT_STEPS);
        Expr start = c.number(0).to(F64);
        Expr span = c.number(1).to(F64).sub(start);
        ElementType type = c.type(typeAt, ElementType.FLOAT32);
        return c.g().map(
                        type,
                        List.of(steps),
                        index -> Casts.convert(
                                function.apply(
                                        start.add(span.mul(index.getFirst().to(F64))
                                                .div(steps.minus(1).max(1).to(F64)))),
                                type));
    }
}
