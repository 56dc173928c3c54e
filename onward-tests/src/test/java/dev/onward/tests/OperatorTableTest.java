package dev.onward.tests;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Generates docs/operators.md from the importers' tables, which are private to them. */
class OperatorTableTest {
    private static final Path PAGE = Path.of("../docs/operators.md");
    private static final String COMMAND = "./test -Dtest=OperatorTableTest -Donward.rewrite=true";

    @Test
    void thePageListsWhatIsRegistered() throws IOException, ReflectiveOperationException {
        StringBuilder page = new StringBuilder("""
                # Operators

                These work whatever the device. `./onward inspect MODEL` names any that a file needs and that are missing.
                Each format's own page has the cases of an operator that are refused.

                This page is generated from the importers' tables, by
                `%s`.
                """.formatted(COMMAND));
        Map<String, List<String>> domains = new TreeMap<>();
        Map<Object, Object> onnx = new HashMap<>(table("onnx.Operators", "COMMON", "entries"));
        onnx.putAll(table("onnx.Operators$Rare", "TABLE", "entries"));
        for (var entry : onnx.entrySet()) {
            Object since = ((Map<?, ?>) entry.getValue()).keySet().iterator().next();
            domains.computeIfAbsent((String) field(entry.getKey(), "domain"), _ -> new ArrayList<>())
                    .add("`" + field(entry.getKey(), "type") + "`" + (since.equals(1) ? "" : " " + since));
        }
        domains.forEach((domain, names) -> section(
                page,
                domain.isEmpty() ? "ONNX" : "ONNX: " + domain,
                domain.isEmpty()
                        ? "See [ONNX](onnx.md). A number is the first opset that is read, if not 1."
                        : "See [conformance](conformance.md).",
                names));
        section(
                page,
                "PyTorch",
                "See [PyTorch files](pytorch.md). The in-place forms come with them.",
                names("torch.aten.Aten", "TABLE", "overloads"));
        String retired = "See [retired formats](retired-formats.md).";
        section(page, "MXNet", retired, names("mxnet.MxnetModel", "OPERATORS", "entries"));
        section(page, "Caffe2", retired, names("caffe2.Caffe2Model", "OPERATORS", "entries"));
        section(
                page,
                "Torch7",
                retired + " Containers and table layers are not listed.",
                names("torch7.Torch7Model", "LAYERS", "entries"));
        if (Boolean.getBoolean("onward.rewrite")) {
            Files.writeString(PAGE, page);
        }
        assertThat(PAGE).as("the page, which `%s` rewrites", COMMAND).hasContent(page.toString());
    }

    private static void section(StringBuilder page, String title, String note, Collection<String> names) {
        Map<Character, List<String>> rows = new TreeMap<>();
        for (String name : names) {
            char initial = Character.toUpperCase(name.replaceAll("[`_]", "").charAt(0));
            rows.computeIfAbsent(initial, _ -> new ArrayList<>()).add(name);
        }
        page.append("\n## %s\n\n%s\n\n| | %d in all |\n|---|---|\n".formatted(title, note, names.size()));
        rows.forEach((initial, row) -> page.append(
                "| %c | %s |\n".formatted(initial, row.stream().sorted().collect(joining(", ")))));
    }

    private static List<String> names(String owner, String constant, String map) throws ReflectiveOperationException {
        return table(owner, constant, map).keySet().stream()
                .map(name -> "`" + name + "`")
                .toList();
    }

    private static Map<?, ?> table(String owner, String constant, String map) throws ReflectiveOperationException {
        return (Map<?, ?>) field(field(Class.forName("dev.onward.formats." + owner), constant), map);
    }

    /** Of an object or, given a class, a static one. */
    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = (owner instanceof Class<?> type ? type : owner.getClass()).getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
