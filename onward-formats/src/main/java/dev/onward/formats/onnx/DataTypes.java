package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import java.util.List;
import java.util.Locale;

/** ONNX's {@code TensorProto.DataType}. */
final class DataTypes {
    private static final List<String> NAMES = List.of(("UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL"
                    + " FLOAT16 DOUBLE UINT32 UINT64 COMPLEX64 COMPLEX128 BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ"
                    + " FLOAT8E5M2 FLOAT8E5M2FNUZ UINT4 INT4 FLOAT4E2M1 FLOAT8E8M0 UINT2 INT2")
            .split(" "));

    private DataTypes() {}

    static ElementType of(long code) {
        return of(code >= 0 && code < NAMES.size() ? NAMES.get((int) code) : "number " + code);
    }

    static int code(ElementType type) {
        return NAMES.indexOf(
                switch (type) {
                    case FLOAT32 -> "FLOAT";
                    case FLOAT64 -> "DOUBLE";
                    default -> type.name();
                });
    }

    static ElementType of(String name) {
        if (!NAMES.contains(name) || name.equals("UNDEFINED") || name.startsWith("COMPLEX")) {
            throw new OnwardException("the element type " + name.toLowerCase(Locale.ROOT) + " is not supported");
        }
        return switch (name) {
            case "FLOAT" -> ElementType.FLOAT32;
            case "DOUBLE" -> ElementType.FLOAT64;
            default -> ElementType.valueOf(name);
        };
    }
}
