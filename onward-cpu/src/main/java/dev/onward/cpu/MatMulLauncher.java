package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Pattern;
import java.util.List;

/** Matrix products, with constant or run-time operands of any strides. */
final class MatMulLauncher implements Launcher {
    private final Toolbox tools;
    private final Claim.Site site;
    private final boolean batched;
    private final Epilogue epilogue;
    private final List<MicroKernel> kernels;
    private final Weights right;
    private final Weights bias;

    MatMulLauncher(Toolbox tools, Pattern.MatMul product, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        batched = product.right().rank() > 2;
        epilogue = new Epilogue(tools, site, site.output().rank() - 1);
        kernels = tools.prepare(epilogue, tools.gemm.kernels(product.right().dim(-1)));
        right = Weights.right(tools, site, product.right(), matrices -> arrange(tools, matrices));
        bias = Weights.bias(tools, site, product.bias(), 1);
    }

    /** A batch of right matrices. */
    static Weights.Arrangement arrange(Toolbox tools, Strided b) {
        int batchAxes = b.rank() - 2;
        long pitch = b.stride(-2);
        Panels.Unpacked panels = new Panels.Unpacked(
                tools, item -> b.address + b.offset(item, 0, batchAxes), row -> row * pitch, b.stride(-1));
        return new Weights.Arrangement(
                panels, b.count(0, batchAxes), Depth.of(b.size(-2)), b.size(-1), tools.gemm.panel());
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Strided a = Strided.of(site.inputs().getFirst(), binding);
        // Under one right matrix, the whole batch is one tall left matrix.
        int rowAxis = batched ? a.rank() - 2 : 0;
        Product.Shape shape = new Product.Shape(
                a.count(0, rowAxis),
                1,
                a.count(rowAxis, a.rank() - 1),
                Depth.of(a.size(-1)),
                binding.count(site.output().shape().getLast()));
        Job job = tools.job(stream, binding, site, kernels, shape.multiplications());
        return ProductTasks.schedule(
                job,
                new Product.Operands(
                        tools,
                        tools.gemm,
                        shape,
                        left(a, rowAxis),
                        right.bind(binding),
                        bias.bind(binding),
                        epilogue.bind(binding)));
    }

    private Left left(Strided a, int rowAxis) {
        int last = a.rank() - 1;
        long pitch = a.evenStride(rowAxis, last);
        boolean adjacent = a.stride(last) == Float.BYTES || a.size(last) <= 1;
        if (pitch >= 0 && adjacent) {
            return new Left.Even(item -> a.address + a.offset(item, 0, rowAxis), pitch, 0);
        }
        long copyPitch = Native.pitch((long) a.size(last) * Float.BYTES);
        return new Left.Copied() {
            @Override
            public long reserve(int rows) {
                return adjacent ? 0 : rows * copyPitch;
            }

            // Rows that are only spaced unevenly are listed where they lie.
            @Override
            public long copy(int item, int row, int count, long copy, long list, long resultPitch) {
                long matrix = a.address + a.offset(item, 0, rowAxis);
                for (int i = 0; i < count; i++) {
                    long source = matrix + a.offset(row + i, rowAxis, last);
                    if (!adjacent) {
                        tools.copier.move(source, a.stride(last), copy + i * copyPitch, Float.BYTES, a.size(last));
                    }
                    RowList.set(list, i, adjacent ? source - matrix : i * copyPitch, i * resultPitch);
                }
                return adjacent ? matrix : copy;
            }
        };
    }
}
