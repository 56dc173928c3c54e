package dev.onward.tests;

import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.HostValues;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/**
 * A small graph drawn from a seed, with broadcasts, views, shared values, outputs inside fusable patterns, empty
 * tensors and ranks up to 9. Its choices depend only on the inputs' real sizes, so it is the same graph whether or not
 * those are symbolic.
 */
final class RandomGraph {
    static final int OUTPUTS = 3;

    private static final int LARGEST = 6000;

    private final int seed;
    private final Tensor input;

    RandomGraph(int seed) {
        this.seed = seed;
        Random random = new Random(seed * 7919L);
        int rank = seed % 3 == 0 ? 4 : 1 + random.nextInt(9);
        long[] shape = new long[rank];
        int[] sizes =
                rank > 5 ? new int[] {1, 2, 2, 3} : rank > 2 ? new int[] {1, 2, 4, 5, 8} : new int[] {3, 16, 40, 70};
        Arrays.setAll(shape, _ -> sizes[random.nextInt(sizes.length)]);
        if (seed % 10 == 7) {
            shape[random.nextInt(rank)] = 0;
        }
        input = Graphs.random(seed, shape);
    }

    Tensor[] inputs() {
        return new Tensor[] {input};
    }

    List<Val> build(GraphBuilder g, List<Val> inputs) {
        Drawing drawing = new Drawing(g, inputs.getFirst());
        for (int step = 0; step < 14; step++) {
            drawing.step();
        }
        return List.of(drawing.values.getLast(), drawing.any(), drawing.any());
    }

    private final class Drawing {
        final Random random = new Random(seed * 104729L);
        final HostValues sizes = new HostValues();
        final List<Val> values = new ArrayList<>();
        final GraphBuilder g;

        Drawing(GraphBuilder g, Val x) {
            this.g = g;
            for (int axis = 0; axis < x.rank(); axis++) {
                if (x.dim(axis).asAtom() instanceof Symbol symbol) {
                    sizes.set(symbol, input.size(axis));
                }
            }
            values.add(x);
        }

        Val any() {
            return values.get(random.nextInt(values.size()));
        }

        int size(Val x, int axis) {
            return (int) sizes.evaluate(x.dim(axis));
        }

        /** An earlier value whose real shape is that of {@code x}, apart from one axis. */
        Val alike(Val x, int except) {
            List<Val> found = values.stream()
                    .filter(y -> y.rank() == x.rank()
                            && IntStream.range(0, x.rank()).allMatch(a -> a == except || size(x, a) == size(y, a)))
                    .toList();
            return found.get(random.nextInt(found.size()));
        }

        Val constant(long... shape) {
            return g.constant(Graphs.random(random.nextInt(), shape));
        }

        void step() {
            Val x = random.nextInt(4) == 0 ? any() : values.getLast();
            int axis = random.nextInt(x.rank());
            Val y = switch (random.nextInt(15)) {
                case 0 -> Elementwise.unary(g, x, random.nextBoolean() ? Activations::relu : Activations::sigmoid);
                case 1, 2 -> combine(x, alike(x, -1));
                case 3 ->
                    combine(
                            x,
                            constant(IntStream.range(axis, x.rank())
                                    .mapToLong(a -> a == axis ? size(x, a) : 1)
                                    .toArray()));
                case 4 -> combine(x, reduce(x, axis));
                case 5 -> reduce(x, axis);
                case 6 -> transpose(x);
                case 7 -> reshape(x, axis);
                case 8 ->
                    Shapes.narrow(
                            g,
                            x,
                            axis,
                            x.dim(axis).floorDiv(3),
                            x.dim(axis).floorDiv(2).plus(x.dim(axis).mod(2)));
                case 9 -> Shapes.concat(g, List.of(x, alike(x, axis)), axis);
                case 10 -> x.rank() < 9 ? Broadcast.expand(g, x, Indices.inserted(x.shape(), 0, Dim.of(2))) : x;
                case 11 ->
                    x.rank() < 2 ? x : MatMuls.matmul(g, x, constant(size(x, x.rank() - 1), 1 + random.nextInt(9)));
                default -> x.rank() == 3 || x.rank() == 4 ? window(x) : Elementwise.unary(g, x, Expr::tanh);
            };
            if (sizes.evaluate(y.count()) <= LARGEST) {
                values.add(y);
            }
        }

        Val combine(Val a, Val b) {
            List<BinaryOperator<Expr>> functions = List.of(
                    Expr::add, Expr::mul, Expr::max, (p, q) -> p.sub(q.mul(0.5)).add(0.25));
            return Elementwise.binary(g, a, b, functions.get(random.nextInt(functions.size())));
        }

        Val reduce(Val x, int axis) {
            BinaryOperator<Expr> combine = random.nextBoolean() ? Expr::add : Expr::max;
            return g.map(
                    x.element(),
                    Indices.with(x.shape(), axis, Dim.ONE),
                    index -> Fold.reduce(
                                    List.of(x.dim(axis)),
                                    Expr.of(x.scalar(), 0),
                                    k -> x.at(Indices.with(index, axis, k.getFirst()))
                                            .abs(),
                                    combine)
                            .add(1)
                            .log());
        }

        Val transpose(Val x) {
            List<Integer> order =
                    new ArrayList<>(IntStream.range(0, x.rank()).boxed().toList());
            Collections.shuffle(order, random);
            return Shapes.transpose(g, x, order);
        }

        Val reshape(Val x, int axis) {
            List<Dim> shape = new ArrayList<>(x.shape());
            if (size(x, axis) % 2 == 0 && x.rank() < 9 && random.nextBoolean()) {
                shape.set(axis, x.dim(axis).floorDiv(2));
                shape.add(axis + random.nextInt(2), Dim.of(2));
            } else if (axis > 0 && random.nextBoolean()) {
                shape.set(axis - 1, shape.get(axis - 1).times(shape.remove(axis)));
            } else {
                Collections.shuffle(shape, random);
            }
            return Shapes.reshape(g, x, shape);
        }

        Val window(Val x) {
            int taps = 1 + 2 * random.nextInt(2);
            Window window = new Window(
                    Collections.nCopies(x.rank() - 2, Window.Axis.of(taps, random.nextInt(4) == 0 ? 2 : 1, taps / 2)));
            if (random.nextInt(4) == 0) {
                return Pools.max(g, x, window);
            }
            int channels = size(x, 1);
            int groups = channels > 0 && random.nextInt(4) == 0 ? channels : 1;
            long[] filter = new long[x.rank()];
            Arrays.fill(filter, taps);
            filter[0] = groups > 1 || random.nextBoolean() ? channels : 8;
            filter[1] = channels / groups;
            return Convolutions.conv(g, x, constant(filter), constant(filter[0]), window, groups);
        }
    }
}
