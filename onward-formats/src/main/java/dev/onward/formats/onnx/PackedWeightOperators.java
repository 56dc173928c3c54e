package dev.onward.formats.onnx;

import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Operands;
import dev.onward.ops.Shapes;
import dev.onward.ops.Tuples;
import java.util.List;
import java.util.function.Function;

/** ONNX Runtime's operators on weights that are quantised in blocks, with several codes to a byte, lowest bits first. */
final class PackedWeightOperators {
    private PackedWeightOperators() {}

    static void register(Operators microsoft) {
        microsoft.add("MatMulNBits", 1, PackedWeightOperators::matmul);
        microsoft.add("GatherBlockQuantized", 1, PackedWeightOperators::gather);
    }

    private static int bits(NodeContext n) {
        int bits = n.positive("bits", 4);
        if (!List.of(2, 4, 8).contains(bits)) {
            throw Choices.unknown("bits", List.of(2, 4, 8), bits);
        }
        return bits;
    }

    /** The code at an index whose last coordinate counts codes rather than bytes. */
    private static Expr code(Val packed, List<Dim> index, int bits) {
        int perByte = Byte.SIZE / bits;
        Expr cell =
                packed.at(Indices.with(index, index.size() - 1, index.getLast().floorDiv(perByte)));
        return perByte == 1
                ? cell
                : cell.shr(index.getLast().mod(perByte).times(bits).to(I32)).and((1 << bits) - 1);
    }

    /** The product is always at full accuracy, which every accuracy_level allows. */
    private static Val matmul(NodeContext n) {
        GraphBuilder g = n.g();
        int bits = bits(n);
        int size = n.positive("block_size");
        Dim depth = Dim.of(n.positive("K"));
        Dim columns = Dim.of(n.positive("N"));
        Dim blocks = depth.ceilDiv(size);
        Val codes = Shapes.reshape(
                g, n.input(1), List.of(columns, blocks.times(size).times(bits).ceilDiv(Byte.SIZE)));
        Val scales = Shapes.reshape(g, n.input(2), List.of(columns, blocks));
        int zeroBits = n.hasInput(3) && n.input(3).element().isFloat() ? Byte.SIZE : bits;
        Val zeros = n.hasInput(3)
                ? Shapes.reshape(
                        g, n.input(3), List.of(columns, blocks.times(zeroBits).ceilDiv(Byte.SIZE)))
                : null;
        Val groups = n.optional(4);
        g.check(groups == null ? Expr.TRUE : depth.le(groups.dim(0)), "expected a group for each of %s rows", depth);
        Val weights = g.map(n.input(0).element(), List.of(depth, columns), index -> {
            Dim row = index.get(0);
            Dim column = index.get(1);
            Function<Dim, Expr> weight = block -> {
                Expr zero = zeros == null
                        ? Expr.of(F32, 1 << (bits - 1))
                        : code(zeros, List.of(column, block), zeroBits).to(F32);
                return code(codes, List.of(column, row), bits).to(F32).sub(zero).mul(scales.at(column, block));
            };
            return groups == null
                    ? weight.apply(row.floorDiv(size))
                    : Operands.lookUp(g, "a group", groups.at(row), blocks, weight);
        });
        Val rows = n.input(0).rank() == 1 ? Tables.rows(g, n.input(0)) : n.input(0);
        return Shapes.reshape(
                g,
                MatMuls.product(g, rows, weights, n.optional(5)),
                Indices.with(n.input(0).shape(), n.input(0).rank() - 1, columns));
    }

    /** Only the gathered elements are decoded. Bytes hold packed codes, and 4-bit types plain ones. */
    private static Val gather(NodeContext n) {
        GraphBuilder g = n.g();
        Val data = n.input(0);
        Val positions = n.input(1);
        Val scales = n.input(2);
        Val zeros = n.optional(3);
        boolean packed = data.element() == UINT8;
        int bits = packed ? bits(n) : Byte.SIZE;
        int size = n.positive("block_size", 128);
        int along = data.axis(n.integer("gather_axis", 0));
        int blocked = data.axis(n.integer("quantize_axis", 1));
        int last = data.rank() - 1;
        List<Dim> shape = Indices.with(data.shape(), last, data.dim(last).times(Byte.SIZE / bits));
        List<Dim> blocks = Indices.with(shape, blocked, shape.get(blocked).ceilDiv(size));
        Operands.requireShape(g, "scales", scales, blocks);
        Operands.requireShape(
                g,
                "zero points",
                zeros,
                Indices.with(blocks, last, blocks.getLast().ceilDiv(Byte.SIZE / bits)));
        List<Dim> gathered =
                Indices.join(shape.subList(0, along), Indices.join(positions.shape(), Indices.from(shape, along + 1)));
        return g.map(scales.element(), gathered, index -> {
            int after = along + positions.rank();
            Expr position = Gathers.fromStart(positions.at(index.subList(along, after)), shape.get(along));
            return Operands.lookUp(g, "an index", position, shape.get(along), row -> {
                List<Dim> source =
                        Indices.join(Tuples.appended(index.subList(0, along), row), Indices.from(index, after));
                List<Dim> block =
                        Indices.with(source, blocked, source.get(blocked).floorDiv(size));
                Expr zero = zeros == null ? Expr.of(I32, packed ? 1 << (bits - 1) : 0) : code(zeros, block, bits);
                return code(data, source, bits).sub(zero).to(F32).mul(scales.at(block));
            });
        });
    }
}
