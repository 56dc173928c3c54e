package dev.onward.vision;

import dev.onward.OnwardException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Reads the names of classes. */
public final class Labels {
    private Labels() {}

    /** A file of UTF-8 with one name on each line. */
    public static List<String> read(Path file) {
        return Json.text(file).stripTrailing().lines().map(String::strip).toList();
    }

    /** From a list, or a map of numbers to names. */
    static List<String> of(Object names) {
        if (names instanceof List<?> list) {
            return list.stream().map(String::valueOf).toList();
        }
        if (!(names instanceof Map<?, ?> map)) {
            throw new OnwardException("expected the names of the classes, but found " + names);
        }
        TreeMap<Integer, String> numbered = new TreeMap<>();
        map.forEach((number, name) -> {
            if (!String.valueOf(number).matches("[0-9]{1,6}")) {
                throw new OnwardException("expected the number of a class, but found '" + number + "'");
            }
            numbered.put(Integer.valueOf(String.valueOf(number)), String.valueOf(name));
        });
        return IntStream.range(0, numbered.isEmpty() ? 0 : numbered.lastKey() + 1)
                .mapToObj(number -> numbered.getOrDefault(number, Integer.toString(number)))
                .toList();
    }

    static String name(List<String> labels, int number) {
        return number >= 0 && number < labels.size() ? labels.get(number) : Integer.toString(number);
    }
}
