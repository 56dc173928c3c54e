package dev.onward.kernel;

import dev.onward.ElementType;
import dev.onward.ir.Atom;
import dev.onward.ir.Dim;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in a buffer, counted in elements. Layout and storage type belong here and not to the
 * graph, so channels-last order, half precision and slices of a concatenation cost no rewriting of operators.
 */
public record View(Buffer buffer, List<Dim> shape, List<Dim> strides, Dim offset) {
    /** A new buffer in row-major order. */
    public static View dense(ElementType type, List<Dim> shape) {
        return rows(type, shape, shape.size() - 1, 1);
    }

    /** A new buffer of rows along one axis, each padded to a multiple of {@code alignment} elements. */
    public static View rows(ElementType type, List<Dim> shape, int rowAxis, int alignment) {
        Dim[] strides = new Dim[shape.size()];
        Arrays.fill(strides, Dim.ONE);
        Dim count = shape.isEmpty() ? Dim.ONE : padded(shape.get(rowAxis), alignment);
        for (int axis = shape.size() - 1; axis >= 0; axis--) {
            if (axis != rowAxis) {
                strides[axis] = count;
                count = count.times(shape.get(axis));
            }
        }
        return new View(new Buffer(type, count), shape, List.of(strides), Dim.ZERO);
    }

    private static Dim padded(Dim length, int alignment) {
        return length.ceilDiv(alignment).times(alignment);
    }

    /** The type that elements are stored in, which for floats may differ from the value's. */
    public ElementType type() {
        return buffer.type();
    }

    public int rank() {
        return shape.size();
    }

    /**
     * The distance between rows, if this is a matrix of evenly spaced rows: {@code rowAxis} is contiguous, the other
     * axes count rows in row-major order, and each row starts at a multiple of {@code alignment} elements.
     */
    public @Nullable Dim pitch(int rowAxis, int alignment) {
        Dim length = shape.get(rowAxis);
        Dim pitch = null;
        Dim rows = Dim.ONE;
        for (int axis = rank() - 1; axis >= 0; axis--) {
            if (axis == rowAxis || shape.get(axis).is(1)) {
                continue;
            }
            pitch = pitch == null ? strides.get(axis) : pitch;
            if (!strides.get(axis).equals(pitch.times(rows))) {
                return null;
            }
            rows = rows.times(shape.get(axis));
        }
        pitch = pitch == null ? padded(length, alignment) : pitch;
        boolean contiguous = length.is(1) || strides.get(rowAxis).is(1);
        boolean apart = length.isAtMost(pitch) || pitch.equals(padded(length, alignment));
        return contiguous && apart && pitch.isMultipleOf(alignment) && offset.isMultipleOf(alignment) ? pitch : null;
    }

    /** The pitch of a view that is known to be made of rows. */
    public Dim rowPitch(int rowAxis, int alignment) {
        Dim pitch = pitch(rowAxis, alignment);
        if (pitch == null) {
            throw new IllegalStateException("strides " + strides + " do not make rows of " + shape);
        }
        return pitch;
    }

    /** The part of one axis from {@code start}. */
    public View narrow(int axis, Dim start, Dim length) {
        return new View(
                buffer, Indices.with(shape, axis, length), strides, offset.plus(start.times(strides.get(axis))));
    }

    /** The memory from this view's first element on, as one axis that {@link #position} indexes. */
    View flat() {
        return new View(buffer, List.of(buffer.count()), List.of(Dim.ONE), offset);
    }

    /** The distance of an element from the view's first. */
    public Dim position(List<Dim> index) {
        Dim position = Dim.ZERO;
        for (int axis = 0; axis < rank(); axis++) {
            position = position.plus(index.get(axis).times(strides.get(axis)));
        }
        // Written as x - d * (x / d), the remainders of a reshape cancel against its quotients.
        Dim expanded = position.replace(atom -> atom instanceof Atom.Binary(Atom.Kind kind, Dim left, Dim right)
                        && kind == Atom.Kind.MOD
                        && !left.isHost()
                ? left.minus(right.times(left.floorDiv(right)))
                : Dim.of(atom));
        return divisions(expanded) < divisions(position) ? expanded : position;
    }

    private static long divisions(Dim dim) {
        return dim.products().stream()
                .flatMap(product -> product.factors().stream())
                .filter(atom -> atom instanceof Atom.Binary && !Dim.of(atom).isHost())
                .distinct()
                .count();
    }

    /** The axes from the outermost in memory to the innermost. */
    List<Integer> order() {
        List<Integer> axes = new ArrayList<>(IntStream.range(0, rank()).boxed().toList());
        axes.sort(Comparator.comparing(axis -> strides.get(axis).is(1)));
        return axes;
    }
}
