package dev.onward.formats.torch.archive;

import dev.onward.OnwardException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The allow-list of a pickle's globals, and the data that each stands for. */
record Globals(List<StoredTensor> table) {
    private static final String ALLOWED = "__torch__\\.[\\w.]+|collections\\.OrderedDict"
            + "|torch\\.(device|\\w+Storage|per_(tensor|channel)_(affine|symmetric)(_float_qparams)?)"
            + "|torch\\._utils\\._rebuild_(tensor_v2|qtensor|parameter)"
            + "|torch\\.jit\\._pickle\\.(build_(int|double|bool|tensor)list|build_tensor_from_id|restore_type_tag)";

    static Pickled.Global allow(String name) {
        if (name.length() > 1024 || !name.matches(ALLOWED)) {
            throw new OnwardException("the global '" + name.substring(0, Math.min(name.length(), 200))
                    + "' is not on the list of those that a model may use, and nothing in a file is executed");
        }
        return new Pickled.Global(name);
    }

    Object make(Pickled.Global global, List<Object> arguments) {
        String name = global.name();
        if (name.startsWith("__torch__.")) {
            return new Pickled.Instance(name, arguments.isEmpty() ? Map.of() : new Pickled.Tuple(arguments));
        }
        return switch (name.substring(name.lastIndexOf('.') + 1)) {
            case "OrderedDict" -> new LinkedHashMap<>();
            case "device" -> Pickled.Place.DEVICE;
            case "_rebuild_tensor_v2" -> tensor(arguments);
            case "_rebuild_qtensor" -> quantised(tensor(arguments), ((Pickled.Tuple) arguments.get(4)).items());
            case "build_tensor_from_id" -> table.get(Math.toIntExact((Long) arguments.getFirst()));
            case "_rebuild_parameter",
                    "restore_type_tag",
                    "build_intlist",
                    "build_doublelist",
                    "build_boollist",
                    "build_tensorlist" -> arguments.getFirst();
            default -> throw new OnwardException("the global '" + name + "' cannot be called");
        };
    }

    private static StoredTensor tensor(List<Object> arguments) {
        return new StoredTensor(
                (Pickled.Storage) arguments.get(0),
                (Long) arguments.get(1),
                numbers(arguments.get(2)),
                numbers(arguments.get(3)));
    }

    private static List<Long> numbers(Object tuple) {
        return ((Pickled.Tuple) tuple).items().stream().map(Long.class::cast).toList();
    }

    /** The parameters are the scheme, the scale, the zero point and perhaps the axis. */
    private static Pickled.Quantised quantised(StoredTensor codes, List<Object> parameters) {
        int axis = parameters.size() > 3 ? Math.toIntExact((Long) parameters.get(3)) : 0;
        return new Pickled.Quantised(codes, parameters.get(1), parameters.get(2), axis);
    }
}
