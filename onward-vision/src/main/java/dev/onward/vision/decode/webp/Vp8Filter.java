package dev.onward.vision.decode.webp;

/** The loop filter of one macroblock, which smooths the edges of its blocks, by section 15 of RFC 6386. */
final class Vp8Filter {
    private final boolean simple;
    private final boolean inner;
    private final int interiorLimit;
    private final int edgeLimit;
    private final int varianceLimit;

    /** @param inner whether the edges inside the macroblock are filtered too */
    Vp8Filter(Vp8Header header, int level, boolean inner) {
        int sharpness = header.sharpness;
        this.simple = header.simpleFilter;
        this.inner = inner;
        this.interiorLimit =
                Math.max(1, sharpness == 0 ? level : Math.min(level >> (sharpness > 4 ? 2 : 1), 9 - sharpness));
        this.edgeLimit = 2 * level + interiorLimit;
        this.varianceLimit = level >= 40 ? 2 : level >= 15 ? 1 : 0;
    }

    void apply(Vp8Plane plane, int column, int row) {
        int start = plane.at(column * plane.side, row * plane.side);
        edges(plane, start, 1, plane.stride, column > 0);
        edges(plane, start, plane.stride, 1, row > 0);
    }

    private void edges(Vp8Plane plane, int start, int across, int along, boolean hasNeighbour) {
        for (int edge = hasNeighbour ? 0 : 4; edge < (inner ? plane.side : 4); edge += 4) {
            for (int i = 0; i < plane.side; i++) {
                smooth(plane, start + edge * across + i * along, across, edge == 0);
            }
        }
    }

    /** Works on the samples in a line across an edge, of which {@code at} is the first after it. */
    private void smooth(Vp8Plane plane, int at, int step, boolean outer) {
        int near = plane.get(at) - plane.get(at - step);
        int far = plane.get(at - 2 * step) - plane.get(at + step);
        if (2 * Math.abs(near) + Math.abs(far) / 2 > edgeLimit + (outer ? 4 : 0)) {
            return;
        }
        int jump = signedByte(3 * near + signedByte(far));
        if (simple) {
            narrow(plane, at, step, jump);
            return;
        }
        int variance = slope(plane, at, step, 0);
        if (Math.max(variance, Math.max(slope(plane, at, step, 1), slope(plane, at, step, 2))) > interiorLimit) {
            return;
        }
        if (variance > varianceLimit) {
            narrow(plane, at, step, jump);
        } else if (outer) {
            for (int distance = 0; distance < 3; distance++) {
                int change = (9 * (3 - distance) * jump + 63) >> 7;
                move(plane, at, step, distance, change, change);
            }
        } else {
            int change = (narrow(plane, at, step, signedByte(3 * near)) + 1) >> 1;
            move(plane, at, step, 1, change, change);
        }
    }

    /** The larger of the differences, on either side, between the sample at a distance and the next one out. */
    private static int slope(Vp8Plane plane, int at, int step, int distance) {
        int after = at + distance * step;
        int before = at - (distance + 1) * step;
        return Math.max(
                Math.abs(plane.get(after + step) - plane.get(after)),
                Math.abs(plane.get(before - step) - plane.get(before)));
    }

    /** Moves the two nearest samples together, and returns how far the later one went. */
    private static int narrow(Vp8Plane plane, int at, int step, int jump) {
        int later = signedByte(jump + 4) >> 3;
        move(plane, at, step, 0, signedByte(jump + 3) >> 3, later);
        return later;
    }

    private static void move(Vp8Plane plane, int at, int step, int distance, int up, int down) {
        int after = at + distance * step;
        int before = at - (distance + 1) * step;
        plane.set(before, plane.get(before) + up);
        plane.set(after, plane.get(after) - down);
    }

    private static int signedByte(int value) {
        return Math.clamp(value, Byte.MIN_VALUE, Byte.MAX_VALUE);
    }
}
