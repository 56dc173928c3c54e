package dev.onward.formats.torch7;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What passes between layers: a tensor, or a table of such. Tables exist only while a network is laid out as steps. */
sealed interface Activity {
    /** The tensor that a name of the graph stands for. */
    record Named(String name) implements Activity {}

    record Items(List<Activity> items) implements Activity {}

    /** A table whose length depends on the input, held as one tensor with its items along the first axis. */
    record Stacked(String name) implements Activity {}

    /** The network's input or a part of it. The layers that read it show whether it is a tensor or a table. */
    record Input(String name, List<Input> parts) implements Activity {
        Input(String name) {
            this(name, new ArrayList<>());
        }

        Input part(int position) {
            while (parts.size() <= position) {
                parts.add(new Input(name + "_" + (parts.size() + 1)));
            }
            return parts.get(position);
        }
    }

    /** The names of its tensors, depth first. */
    default Stream<String> names() {
        return switch (this) {
            case Named named -> Stream.of(named.name);
            case Stacked stacked -> Stream.of(stacked.name);
            case Items table -> table.items.stream().flatMap(Activity::names);
            case Input input ->
                input.parts.isEmpty()
                        ? Stream.of(input.name)
                        : input.parts.stream().flatMap(Activity::names);
        };
    }
}
