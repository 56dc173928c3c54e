package dev.onward.formats.graphs;

import dev.onward.ElementType;
import dev.onward.Port;
import dev.onward.ops.Indices;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Declarations for formats whose files make none. */
public final class Ports {
    private Ports() {}

    /** A tensor of any shape. */
    public static Port open(String name, @Nullable ElementType type) {
        return new Port(name, Port.Kind.TENSOR, false, type, null);
    }

    /** A batch of images of any size. */
    public static Port images(String name, ElementType type, long channels, boolean channelsLast) {
        List<Port.Size> free =
                Stream.of("batch", "height", "width").map(Port.Size::free).toList();
        return new Port(
                name,
                Port.Kind.TENSOR,
                false,
                type,
                Indices.inserted(free, channelsLast ? 3 : 1, Port.Size.fixed(channels)));
    }
}
