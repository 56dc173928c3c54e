package dev.onward.formats.torch.values;

import dev.onward.OnwardException;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.function.BiFunction;

/** How a tensor's elements are those of another. */
public interface View {
    Val read(GraphBuilder g, Val parent);

    /** The parent, with the elements that this shows replaced. */
    Val write(GraphBuilder g, Val parent, Val shown);

    @FunctionalInterface
    interface Writer {
        Val write(GraphBuilder g, Val parent, Val shown);
    }

    static View of(BiFunction<GraphBuilder, Val, Val> reader, Writer writer) {
        return new View() {
            @Override
            public Val read(GraphBuilder g, Val parent) {
                return reader.apply(g, parent);
            }

            @Override
            public Val write(GraphBuilder g, Val parent, Val shown) {
                return writer.write(g, parent, shown);
            }
        };
    }

    /** A view in which elements may repeat, so that PyTorch refuses writes to it too. */
    static View readOnly(BiFunction<GraphBuilder, Val, Val> reader) {
        return of(reader, (_, _, _) -> {
            throw new OnwardException("cannot write to a tensor whose elements share memory; clone it first");
        });
    }
}
