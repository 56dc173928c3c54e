package dev.onward;

import java.util.List;

/** The results of a call, in the model's order. They are fresh, and outlive the model. */
public record Outputs(List<String> names, List<Value> values) {
    public Outputs {
        names = List.copyOf(names);
        values = List.copyOf(values);
    }

    public int size() {
        return values.size();
    }

    public Value get(int position) {
        return values.get(position);
    }

    public Value get(String name) {
        return values.get(position(names, name));
    }

    public Tensor tensor(int position) {
        if (values.get(position) instanceof Tensor tensor) {
            return tensor;
        }
        throw new OnwardException("the output '" + names.get(position) + "' is not a tensor");
    }

    public Tensor tensor(String name) {
        return tensor(position(names, name));
    }

    static int position(List<String> names, String name) {
        int position = names.indexOf(name);
        if (position < 0) {
            throw new OnwardException("there is no output '" + name + "'; the outputs are " + names);
        }
        return position;
    }
}
