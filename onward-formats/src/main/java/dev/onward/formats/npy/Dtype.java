package dev.onward.formats.npy;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * NumPy's description of an element, such as {@code <f4}.
 *
 * @param size bytes, or code points for the kind {@code U}
 */
record Dtype(boolean bigEndian, char kind, int size) {
    private static final Pattern DESCRIPTION = Pattern.compile("([<>|=]?)([biufSU])([0-9]{1,7})");

    static Dtype parse(String description) {
        Matcher parts = DESCRIPTION.matcher(description);
        if (!parts.matches()) {
            throw unsupported(
                    description.matches(".?O.*")
                            ? "pickled objects"
                            : description.matches(".?c.*") ? "complex numbers" : "the type " + description);
        }
        return new Dtype(parts.group(1).equals(">"), parts.group(2).charAt(0), Integer.parseInt(parts.group(3)));
    }

    static OnwardException unsupported(String found) {
        return new OnwardException(
                "expected booleans, integers, floats of up to 64 bits or strings, but found " + found);
    }

    /** For a numeric type that NumPy has. */
    static Dtype of(ElementType type) {
        return new Dtype(
                false, type.isFloat() ? 'f' : type.isUnsigned() ? 'u' : type.isInteger() ? 'i' : 'b', type.bytes());
    }

    ElementType type() {
        if (kind == 'S' || kind == 'U') {
            return ElementType.STRING;
        }
        return Arrays.stream(ElementType.values())
                .filter(type -> type != ElementType.STRING && Npy.storedType(type) == type)
                .filter(type -> of(type).equals(new Dtype(false, kind, size)))
                .findFirst()
                .orElseThrow(() -> unsupported("the type " + this));
    }

    int bytes() {
        return kind == 'U' ? 4 * size : size;
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%c%c%d", bytes() == 1 ? '|' : bigEndian ? '>' : '<', kind, size);
    }
}
