package dev.onward;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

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

    /** Every tensor in order. Those in sequences and dictionaries are named {@code NAME.0} and {@code NAME.KEY}. */
    public Map<String, Tensor> flattened() {
        Map<String, Tensor> arrays = new LinkedHashMap<>();
        for (int i = 0; i < size(); i++) {
            flatten(names.get(i), values.get(i), arrays);
        }
        return arrays;
    }

    private static void flatten(String name, Value value, Map<String, Tensor> arrays) {
        switch (value) {
            case Tensor tensor -> {
                String unique = name;
                for (int copy = 1; arrays.containsKey(unique); copy++) {
                    unique = name + "_" + copy;
                }
                arrays.put(unique, tensor);
            }
            case Value.Sequence(var items) -> {
                for (int i = 0; i < items.size(); i++) {
                    flatten(name + "." + i, items.get(i), arrays);
                }
            }
            case Value.Dictionary(var entries) ->
                entries.forEach((key, item) -> flatten(name + "." + key, item, arrays));
            case Value.None _ -> {}
        }
    }

    static int position(List<String> names, String name) {
        int position = names.indexOf(name);
        if (position < 0) {
            throw new OnwardException("there is no output '" + name + "'; the outputs are " + names);
        }
        return position;
    }
}
