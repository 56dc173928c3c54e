package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.Precision;
import dev.onward.cuda.driver.Chip;
import org.jspecify.annotations.Nullable;

/** How the tensors of a product are stored and multiplied. The names are those of the templates. */
enum Format {
    FP32(ElementType.FLOAT32),
    TF32(ElementType.FLOAT32),
    FP16(ElementType.FLOAT16),
    BF16(ElementType.BFLOAT16);

    private final ElementType storage;

    Format(ElementType storage) {
        this.storage = storage;
    }

    /** The format for a product of some type, or null for a type that has no tuned kernel. */
    static @Nullable Format of(ElementType type, Precision precision, Chip chip) {
        Format own = switch (type) {
            case FLOAT32 -> FP32;
            case FLOAT16 -> FP16;
            case BFLOAT16 -> chip.isAmpereOrNewer() ? BF16 : FP32;
            default -> null;
        };
        return own == null || precision == Precision.MODEL ? own : valueOf(precision.name());
    }

    ElementType storage() {
        return storage;
    }

    boolean isNarrow() {
        return storage.bytes() == 2;
    }

    /** The elements in 16 bytes. */
    int width() {
        return 16 / storage.bytes();
    }
}
