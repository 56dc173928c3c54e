package dev.onward.server;

import dev.onward.ElementType;
import java.util.Arrays;

/** The protocol's element types, under its names. */
enum Datatype {
    BOOL(ElementType.BOOL),
    UINT8(ElementType.UINT8),
    UINT16(ElementType.UINT16),
    UINT32(ElementType.UINT32),
    UINT64(ElementType.UINT64),
    INT8(ElementType.INT8),
    INT16(ElementType.INT16),
    INT32(ElementType.INT32),
    INT64(ElementType.INT64),
    FP16(ElementType.FLOAT16),
    BF16(ElementType.BFLOAT16),
    FP32(ElementType.FLOAT32),
    FP64(ElementType.FLOAT64),
    BYTES(ElementType.STRING);

    final ElementType type;

    Datatype(ElementType type) {
        this.type = type;
    }

    static Datatype parse(String name) {
        try {
            return valueOf(name);
        } catch (IllegalArgumentException _) {
            throw Refusal.expected("a datatype of " + Arrays.toString(values()), "'" + name + "'");
        }
    }

    /** A type that the protocol lacks travels as a wider one that holds all its values. */
    static Datatype carrying(ElementType type) {
        for (Datatype datatype : values()) {
            if (datatype.type == type) {
                return datatype;
            }
        }
        return type.isFloat() ? FP32 : type.isUnsigned() ? UINT8 : INT8;
    }

    /** The name in a model's configuration. */
    String configured() {
        return "TYPE_" + (this == BYTES ? "STRING" : name());
    }
}
