package dev.onward.formats.torch.archive;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import java.util.Arrays;
import java.util.function.Predicate;

/** PyTorch's element types, with their numbers in TorchScript and in .pt2 files, and their storage classes. */
public enum Dtype {
    UINT8(0, 1, "Byte", ElementType.UINT8),
    INT8(1, 2, "Char", ElementType.INT8),
    INT16(2, 3, "Short", ElementType.INT16),
    INT32(3, 4, "Int", ElementType.INT32),
    INT64(4, 5, "Long", ElementType.INT64),
    FLOAT16(5, 6, "Half", ElementType.FLOAT16),
    FLOAT32(6, 7, "Float", ElementType.FLOAT32),
    FLOAT64(7, 8, "Double", ElementType.FLOAT64),
    BOOL(11, 12, "Bool", ElementType.BOOL),
    BFLOAT16(15, 13, "BFloat16", ElementType.BFLOAT16),
    QINT8(12, -1, "QInt8", ElementType.INT8),
    QUINT8(13, -1, "QUInt8", ElementType.UINT8),
    QINT32(14, -1, "QInt32", ElementType.INT32);

    private final int script;
    private final int export;
    private final String storage;
    private final ElementType type;

    Dtype(int script, int export, String storage, ElementType type) {
        this.script = script;
        this.export = export;
        this.storage = storage;
        this.type = type;
    }

    public int number() {
        return script;
    }

    public ElementType type() {
        return type;
    }

    private static Dtype find(Predicate<Dtype> test, Object wanted) {
        return Arrays.stream(values())
                .filter(test)
                .findFirst()
                .orElseThrow(() -> new OnwardException("the element type " + wanted + " is not supported"));
    }

    public static Dtype of(ElementType type) {
        return find(dtype -> dtype.type == type, type);
    }

    public static Dtype ofScript(long number) {
        return find(dtype -> dtype.script == number, "number " + number);
    }

    public static Dtype ofExport(long number) {
        return find(dtype -> dtype.export == number && number > 0, "number " + number);
    }

    /** By a name such as {@code Float}, or the oldest layout's {@code FLOAT}. */
    public static Dtype ofName(String name) {
        return find(
                dtype -> dtype.storage.equalsIgnoreCase(name) || dtype.name().equals(name), name);
    }
}
