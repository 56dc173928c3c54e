package dev.onward.formats.caffe2;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Message;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Pads;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Operators that make tensors or move their elements. */
final class TensorOperators {
    /** By their numbers in {@code TensorProto.DataType}. */
    private static final Map<String, ElementType> FILLS = Map.of(
            "GivenTensorDoubleFill", ElementType.FLOAT64,
            "GivenTensorIntFill", ElementType.INT32,
            "GivenTensorInt64Fill", ElementType.INT64,
            "GivenTensorBoolFill", ElementType.BOOL,
            "GivenTensorByteStringToUInt8Fill", ElementType.UINT8,
            "Int8GivenTensorFill", ElementType.UINT8,
            "Int8GivenIntTensorFill", ElementType.INT32);

    private static final Map<Integer, ElementType> TYPES = Map.of(
            1,
            ElementType.FLOAT32,
            2,
            ElementType.INT32,
            5,
            ElementType.BOOL,
            6,
            ElementType.UINT8,
            7,
            ElementType.INT8,
            8,
            ElementType.UINT16,
            9,
            ElementType.INT16,
            10,
            ElementType.INT64,
            12,
            ElementType.FLOAT16,
            13,
            ElementType.FLOAT64);

    private TensorOperators() {}

    static void register(Registry<Call> ops) {
        ops.add("GivenTensorFill", n -> given(n, type(n, "dtype")));
        FILLS.forEach((name, type) -> {
            if (!name.startsWith("Int8")) {
                ops.add(name, n -> given(n, type));
            }
        });
        ops.add("ConstantFill", TensorOperators::constant);
        ops.add("Copy Alias StopGradient EnsureCPUOutput CopyFromCPUInput CopyCPUToGPU CopyGPUToCPU", Call::x);
        ops.add("Cast", n -> Elementwise.cast(n.g(), n.x(), type(n, "to")));
        ops.add(
                "Shape",
                n -> Fills.vector(
                        n.g(),
                        n.has("axes")
                                ? LongStream.of(n.integers("axes"))
                                        .mapToObj(n.x()::dim)
                                        .toList()
                                : n.x().shape()));
        ops.add(
                "Size",
                n -> Fills.scalar(n.g(), ElementType.INT64, n.x().count().to(Scalar.I64)));
        ops.add(
                "IsEmpty",
                n -> Fills.scalar(n.g(), ElementType.BOOL, n.x().count().eq(Dim.ZERO)));
        ops.addMany(
                "Reshape",
                n -> List.of(
                        Reshapes.toRequest(n.g(), n.x(), n.sizes("shape", 1), true),
                        Fills.vector(n.g(), n.x().shape())));
        ops.add("Flatten", n -> Reshapes.toMatrix(n.g(), n.x(), n.integer("axis", 1)));
        ops.add("FlattenToVec", n -> Shapes.reshape(n.g(), n.x(), List.of(n.x().count())));
        ops.add("Squeeze", n -> Reshapes.squeeze(n.g(), n.x(), n.axes("dims", n.x().rank())));
        ops.add(
                "ExpandDims",
                n -> Reshapes.unsqueeze(n.g(), n.x(), n.axes("dims", n.x().rank() + n.reals("dims").length)));
        ops.add("Transpose", n -> n.transposed("axes"));
        ops.add("NCHW2NHWC", n -> Rearrangements.moveAxis(n.g(), n.x(), n.x().axis(1), n.x().axis(-1)));
        ops.add("NHWC2NCHW", n -> Rearrangements.moveAxis(n.g(), n.x(), n.x().axis(-1), n.x().axis(1)));
        ops.addMany("Concat DepthConcat", TensorOperators::concat);
        ops.addMany("Split DepthSplit", TensorOperators::split);
        ops.add("Slice", TensorOperators::slice);
        ops.add("Tile", TensorOperators::tile);
        ops.add("Gather BatchPermutation", TensorOperators::gather);
        ops.add("ChannelShuffle", n -> n.inOrder(x -> shuffle(n, x)));
        ops.add("PadImage", n -> n.inOrder(x -> pad(n, x)));
    }

    private static ElementType type(Call n, String name) {
        int number = n.integer(name, 1);
        if (!TYPES.containsKey(number)) {
            throw new OnwardException("expected a numeric type as '" + name + "', but found type number " + number);
        }
        return TYPES.get(number);
    }

    /** The type that a fill with given values yields. */
    static ElementType givenType(Net.Operator fill) {
        int declared = (int) fill.argument("dtype").integer(3);
        return FILLS.getOrDefault(fill.type(), TYPES.getOrDefault(declared, ElementType.FLOAT32));
    }

    /** The values are floats, integers, or the bytes of a string. */
    static Val given(Call n, ElementType type) {
        Message values = n.argument("values");
        Tensor flat;
        if (values.has(4) || values.has(7)) {
            MemorySegment bytes = values.byteStrings(values.has(4) ? 4 : 7).getLast();
            flat = Tensor.wrap(ElementType.UINT8, bytes, bytes.byteSize());
        } else if (values.has(6)) {
            long[] integers = values.integers(6);
            flat = Tensor.of(integers, integers.length);
        } else {
            MemorySegment floats = values.fixed(5, ElementType.FLOAT32);
            flat = Tensor.wrap(ElementType.FLOAT32, floats, floats.byteSize() / Float.BYTES);
        }
        return n.g().constant(flat.convert(type).reshape(n.integers("shape")));
    }

    private static Val constant(Call n) {
        if (n.optional(1) != null) {
            throw new OnwardException("a value as a second input is not supported");
        }
        ElementType type = !n.has("dtype") && n.argument("value").has(3) ? ElementType.INT64 : type(n, "dtype");
        List<Dim> shape =
                n.optional(0) == null || n.flag("input_as_shape", false) ? n.sizes("shape", 0) : n.x().shape();
        return n.g().map(
                        type,
                        Extents.sizes(n.g(), Indices.join(shape, Dim.list(n.integers("extra_shape")))),
                        _ -> Expr.of(Scalar.F64, n.real("value", 0)).to(Scalar.of(type)));
    }

    private static int joiningAxis(Call n, int rank) {
        int channels = n.isChannelsLast() ? -1 : 1;
        return Val.axis(n.integer("axis", n.isInt8() && !n.has("order") ? 0 : channels), rank);
    }

    private static List<Val> concat(Call n) {
        boolean stacks = n.flag("add_axis", false);
        int axis = joiningAxis(n, n.x().rank() + (stacks ? 1 : 0));
        Val joined = stacks ? Rearrangements.stack(n.g(), n.inputs(), axis) : Shapes.concat(n.g(), n.inputs(), axis);
        List<Expr> sizes = n.inputs().stream()
                .map(part -> (stacks ? Dim.ONE : part.dim(axis)).to(Scalar.I32))
                .toList();
        return List.of(joined, n.g().tensorOf(ElementType.INT32, Dim.list(sizes.size()), sizes));
    }

    private static List<Val> split(Call n) {
        int axis = joiningAxis(n, n.x().rank());
        List<Dim> given = n.sizes("split", 1);
        List<Val> parts = Slices.split(
                n.g(),
                n.x(),
                axis,
                given.isEmpty()
                        ? Collections.nCopies(n.outputCount(), n.x().dim(axis).floorDiv(n.outputCount()))
                        : given);
        return n.flag("add_axis", false)
                ? parts.stream()
                        .map(part -> Reshapes.squeeze(n.g(), part, List.of(axis)))
                        .toList()
                : parts;
    }

    /** A bound of -1 is the end of the axis, not its last position. */
    private static Val slice(Call n) {
        List<Dim> starts = n.sizes("starts", 1);
        List<Dim> ends = n.sizes("ends", 2);
        Val x = n.x();
        for (int axis = 0; axis < starts.size(); axis++) {
            Dim size = x.dim(axis);
            UnaryOperator<Dim> place =
                    bound -> Extents.choose(bound.lt(Dim.ZERO), size.plus(bound).plus(1), bound)
                            .min(size);
            Dim start = place.apply(starts.get(axis));
            x = Slices.within(n.g(), x, axis, start, place.apply(ends.get(axis)).minus(start));
        }
        return x;
    }

    private static Val tile(Call n) {
        Dim times = n.optional(1) != null ? Dim.of(n.g().readScalar(n.input(1))) : Dim.of(n.integer("tiles", 1));
        int axis = n.optional(2) != null ? n.x().axis(n.g().fixedLongs(n.input(2))[0]) : n.axis("axis", 0);
        return Slices.tile(n.g(), n.x(), Indices.with(Collections.nCopies(n.x().rank(), Dim.ONE), axis, times));
    }

    private static Val gather(Call n) {
        n.refuse("match_outer");
        return Gathers.gather(n.g(), n.x(), n.input(1), n.axis("axis", 0));
    }

    private static Val shuffle(Call n, Val x) {
        Val groups = Normalisations.inGroups(n.g(), x, n.positive("group", 1));
        return Shapes.reshape(n.g(), Rearrangements.swapAxes(n.g(), groups, 1, 2), x.shape());
    }

    private static Val pad(Call n, Val x) {
        Operands.requireRank("an input", x, 4);
        List<Dim> pads = Dim.list(Geometry.pads(n, 2));
        List<Dim> before = Indices.join(Dim.list(0, 0), pads.subList(0, 2));
        List<Dim> after = Indices.join(Dim.list(0, 0), pads.subList(2, 4));
        return switch (n.choice("mode", "constant", "reflect", "edge")) {
            case "constant" -> Pads.constant(n.g(), x, before, after, Expr.of(x.scalar(), n.real("value", 0)));
            case "reflect" -> Pads.border(n.g(), x, before, after, Pads.Border.REFLECT);
            default -> Pads.border(n.g(), x, before, after, Pads.Border.EDGE);
        };
    }
}
