package dev.onward.cpu;

import java.util.List;

/** The transformed filters of a {@link Winograd} convolution, in the order of their use: for each pair of a form's filters, its panels. */
final class WinogradWeights {
    final int inputs;
    final int outputs;
    private final int filters;
    private final int panel;
    private final long address;

    WinogradWeights(Toolbox tools, Winograd form, Strided source) {
        inputs = source.size(1);
        outputs = source.size(0);
        filters = form.filters();
        panel = tools.target.lanes();
        address = tools.allocate(bytes());
        int length = inputs * panel;
        float[][] taps = new float[Winograd.TAPS * Winograd.TAPS][length];
        float[][] line = new float[Winograd.TAPS][length];
        float[] result = new float[length];
        for (int column = 0; column < outputs; column += panel) {
            read(source, column, taps);
            for (int y = 0; y < filters; y++) {
                for (int tap = 0; tap < Winograd.TAPS; tap++) {
                    combine(
                            form.filter().get(y),
                            taps[tap],
                            taps[Winograd.TAPS + tap],
                            taps[2 * Winograd.TAPS + tap],
                            line[tap]);
                }
                for (int x = 0; x < filters; x++) {
                    combine(form.filter().get(x), line[0], line[1], line[2], result);
                    Toolbox.write(result, length, at(y * filters + x, column));
                }
            }
        }
    }

    /** Reads one panel for each tap. */
    private void read(Strided source, int column, float[][] taps) {
        for (int lane = 0; lane < panel; lane++) {
            // Past the last channel a panel repeats it, and its results go nowhere.
            long filter = source.address + Math.min(column + lane, outputs - 1) * source.stride(0);
            for (int tap = 0; tap < taps.length; tap++) {
                readLane(filter + (long) tap * Float.BYTES, source.stride(1), taps[tap], lane);
            }
        }
    }

    private void readLane(long source, long step, float[] target, int lane) {
        for (int channel = 0; channel < inputs; channel++) {
            target[channel * panel + lane] = Native.loadFloat(source + channel * step);
        }
    }

    private static void combine(List<Float> factors, float[] a, float[] b, float[] c, float[] result) {
        float first = factors.get(0);
        float second = factors.get(1);
        float third = factors.get(2);
        for (int i = 0; i < result.length; i++) {
            result[i] = first * a[i] + third * c[i] + second * b[i];
        }
    }

    long bytes() {
        return offset(filters * filters, 0);
    }

    /** The panel of a matrix that starts at a column. */
    long at(int matrix, int column) {
        return address + offset(matrix, column);
    }

    private long offset(int matrix, int column) {
        return ((long) matrix * Math.ceilDiv(outputs, panel) * panel + column) * inputs * Float.BYTES;
    }
}
