package dev.onward.formats.torch7;

import java.util.ArrayList;
import java.util.List;

/** What passes between layers: a tensor, or a table of such. Tables exist only while a network is laid out as steps. */
sealed interface Activity {
    /** What has a name of the graph. */
    sealed interface Leaf extends Activity {
        String name();
    }

    /** The tensor that a name of the graph stands for. */
    record Named(String name) implements Leaf {}

    record Items(List<Activity> items) implements Activity {}

    /** A table whose length depends on the input, held as one tensor with its items along the first axis. */
    record Stacked(String name) implements Leaf {}

    /** The network's input or a part of it. The layers that read it show whether it is a tensor or a table. */
    record Input(String name, List<Input> parts) implements Leaf {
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
}
