package dev.onward.ir;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A value of the graph, compared by identity. It is a constant, a parameter of a region, or defined by one node. It
 * does not point at that node, so a pass can replace the node and leave the value's users as they are.
 */
public final class Val {
    /** Tensors up to this size are tracked element by element, which is how shape arithmetic folds away. */
    static final int SMALL = 32;

    /** A larger computed constant is not kept: most are packed once, and keeping them would double the weights. */
    private static final int LARGEST_KEPT = 1 << 14;

    private final Type type;
    private volatile @Nullable Supplier<Tensor> constant;
    private final @Nullable List<Expr> contents;

    private Val(Type type, @Nullable Supplier<Tensor> constant, @Nullable List<Expr> contents) {
        this.type = type;
        this.constant = constant;
        this.contents = contents;
    }

    /** A value for a node or a region to define. */
    public static Val of(Type type) {
        return new Val(type, null, null);
    }

    /** A numeric constant. {@link GraphBuilder#constant(Tensor)} also takes strings. */
    public static Val constant(Tensor tensor) {
        return deferred(new Type.Array(tensor.type(), Dim.list(tensor.shape())), () -> tensor);
    }

    /** A constant that is computed or decoded when it is needed. */
    public static Val deferred(Type.Array type, Supplier<Tensor> source) {
        return new Val(type, source, null);
    }

    static Val withContents(Type.Array type, List<Expr> contents) {
        return new Val(type, null, contents);
    }

    public Type type() {
        return type;
    }

    /** The type of a value that has to be a tensor. */
    public Type.Array array() {
        if (type instanceof Type.Array array) {
            return array;
        }
        throw mismatch("a tensor");
    }

    /** The type of a value that has to be a list. */
    public Type.Sequence sequence() {
        if (type instanceof Type.Sequence sequence) {
            return sequence;
        }
        throw mismatch("a sequence");
    }

    private RuntimeException mismatch(String expected) {
        return type == Type.Other.UNKNOWN
                ? new NeedsStructure(List.of())
                : new OnwardException("expected " + expected + ", but found " + type);
    }

    public ElementType element() {
        return array().element();
    }

    /** The type of the expressions that {@link #at} returns. */
    public Scalar scalar() {
        return Scalar.of(element());
    }

    public List<Dim> shape() {
        return array().shape();
    }

    public int rank() {
        return shape().size();
    }

    /** Turns an axis that may count from the end into one that counts from the start. */
    public int axis(long axis) {
        return axis(axis, rank());
    }

    public static int axis(long axis, int rank) {
        if (axis < -rank || axis >= rank) {
            throw new OnwardException("expected an axis of a tensor of rank " + rank + ", but found " + axis);
        }
        return (int) (axis < 0 ? axis + rank : axis);
    }

    /** The size of an axis, which may count from the end. */
    public Dim dim(long axis) {
        return shape().get(axis(axis));
    }

    public Dim count() {
        return Dim.product(shape());
    }

    public boolean isConstant() {
        return constant != null;
    }

    /** The data of a constant. For a large one this may compute it afresh, so call it once. */
    public Tensor tensor() {
        Supplier<Tensor> source = constant;
        if (source == null) {
            throw new IllegalStateException(this + " is not a constant");
        }
        Tensor tensor = source.get();
        if (tensor.count() <= LARGEST_KEPT) {
            constant = () -> tensor;
        }
        return tensor;
    }

    boolean isSmall() {
        return type instanceof Type.Array && shape().stream().allMatch(Dim::isConstant) && count().value() <= SMALL;
    }

    /** The elements in row-major order, if the host knows them without reading the tensor from a device. */
    public @Nullable List<Expr> contents() {
        if (!isConstant()) {
            return contents;
        }
        Tensor tensor = tensor();
        List<Expr> elements = new ArrayList<>(tensor.count());
        for (int i = 0; i < tensor.count(); i++) {
            elements.add(element(tensor, i));
        }
        return elements;
    }

    private Expr element(Tensor tensor, long position) {
        return Expr.literal(scalar(), Elements.read(tensor.type(), tensor.data(), position));
    }

    public Expr at(Dim... index) {
        return at(Arrays.asList(index));
    }

    /** The element at an index, which must be inside the tensor wherever the expression is evaluated. */
    public Expr at(List<Dim> index) {
        if (index.size() != rank()) {
            throw new OnwardException("expected a tensor of rank " + index.size() + ", but found " + type);
        }
        Dim count = count();
        if (count.is(0)) {
            return Expr.literal(scalar(), 0);
        }
        if (contents != null || (isConstant() && isSmall())) {
            Dim flat = count.is(1) ? Dim.ZERO : Axes.flatten(index, shape());
            if (flat.isConstant() && flat.value() >= 0 && flat.value() < count.value()) {
                return contents != null ? contents.get((int) flat.value()) : element(tensor(), flat.value());
            }
        }
        return Expr.intern(scalar(), new Term.Load(this, List.copyOf(index)));
    }

    /** The element at a row-major position. */
    public Expr flat(Dim position) {
        return at(Axes.unflatten(position, shape()));
    }

    @Override
    public String toString() {
        return type.toString();
    }
}
