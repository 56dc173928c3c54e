package dev.onward.formats.torch.values;

import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.ir.Expr;
import dev.onward.ir.Lists;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** A list. Its slot holds the items, or else one graph value: a list of tensors whose length is known at run time. */
public record Items(Slot slot) {
    public boolean isKnown() {
        return !(slot.get() instanceof Val);
    }

    public List<Object> items() {
        if (slot.get() instanceof List<?> items) {
            return Collections.unmodifiableList(items);
        }
        throw new OnwardException("expected a list of known length, but found one that a run-time loop has filled");
    }

    /** The list in the graph. */
    public Val sequence(Context context) {
        return slot.get() instanceof Val sequence
                ? sequence
                : Lists.of(
                        context.g(),
                        items().stream()
                                .map(item -> Values.handle(item).read(context))
                                .toList());
    }

    /** The items. Of a list that a run-time loop has filled, this assumes the length. */
    public List<Object> unrolled(Context context) {
        if (!(slot.get() instanceof Val sequence)) {
            return items();
        }
        long length = context.pin(Lists.length(context.g(), sequence).to(I64));
        return LongStream.range(0, length)
                .<Object>mapToObj(i -> context.tensor(Lists.at(context.g(), sequence, Expr.of(I64, i))))
                .toList();
    }

    public void edit(Context context, Consumer<List<Object>> change) {
        List<Object> copy = new ArrayList<>(unrolled(context));
        change.accept(copy);
        slot.set(List.copyOf(Values.limited(copy)));
    }
}
