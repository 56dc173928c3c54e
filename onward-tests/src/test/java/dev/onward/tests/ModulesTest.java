package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The module descriptors, which the other tests do not use since they run on the class path. */
class ModulesTest {
    private static final List<String> MODULES = List.of("core", "cpu", "cuda", "formats", "vision");

    private static Path sources(String module) {
        return Path.of("../onward-" + module, "src/main");
    }

    private static List<String> find(String pattern, Path file) throws IOException {
        return Pattern.compile(pattern)
                .matcher(Files.readString(file))
                .results()
                .map(match -> match.group(1).replaceAll("\\s+", " "))
                .toList();
    }

    private static List<String> declared(String pattern, String module) throws IOException {
        return find(pattern, sources(module).resolve("java/module-info.java"));
    }

    private static Set<String> exported() throws IOException {
        Set<String> packages = new TreeSet<>();
        for (String module : MODULES) {
            packages.addAll(declared("exports ([\\w.]+);", module));
        }
        return packages;
    }

    @Test
    void exactlyThePackagesOfTheManualAreExported() throws IOException {
        assertThat(exported())
                .containsExactlyInAnyOrderElementsOf(
                        find("\n\\| `(dev\\.onward[\\w.]*)` \\|", Path.of("../docs/api.md")));
    }

    /** A package that no other module and no service leads to can only be meant for users. */
    @Test
    void everyPackageIsExportedOrUsedByTheLibrary() throws IOException {
        Set<String> reached = exported();
        Set<String> all = new TreeSet<>();
        for (String module : MODULES) {
            reached.addAll(declared("(?:with|,)\\s+([a-z0-9.]+)\\.[A-Z]", module));
        }
        for (JavaClass type : ArchitectureTest.PRODUCT) {
            if (!type.getPackageName().matches("dev\\.onward\\.(cli|server|spark|bench)\\b.*")) {
                all.add(type.getPackageName());
                type.getDirectDependenciesFromSelf().stream()
                        .map(dependency -> dependency.getTargetClass().getPackageName())
                        .filter(name -> !name.equals(type.getPackageName()))
                        .forEach(reached::add);
            }
        }
        assertThat(reached).containsAll(all);
    }

    /** Methods that take a graph are the doors for Onward's own modules. */
    @Test
    void theApiReturnsOnlyExportedTypes() throws IOException {
        Set<String> exported = exported();
        assertThat(ArchitectureTest.PRODUCT.stream()
                        .filter(type -> exported.contains(type.getPackageName()))
                        .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
                        .flatMap(type -> type.getMethods().stream())
                        .filter(method -> method.getModifiers().contains(JavaModifier.PUBLIC))
                        .filter(method -> method.getReturnType().getAllInvolvedRawTypes().stream()
                                .map(JavaClass::getPackageName)
                                .anyMatch(name -> name.startsWith("dev.onward") && !exported.contains(name)))
                        .map(JavaMember::getFullName))
                .isEmpty();
    }

    @Test
    void servicesAreTheSameOnTheClassPathAndTheModulePath() throws IOException {
        for (String module : MODULES) {
            List<String> listed = new ArrayList<>();
            try (Stream<Path> files = Files.list(sources(module).resolve("resources/META-INF/services"))) {
                for (Path file : files.toList()) {
                    listed.add(file.getFileName() + " with " + String.join(", ", Files.readAllLines(file)));
                }
            }
            assertThat(declared("provides ([^;]+);", module)).containsExactlyInAnyOrderElementsOf(listed);
            Set<String> loaded = new TreeSet<>();
            try (Stream<Path> files = Files.walk(sources(module).resolve("java"))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    loaded.addAll(find("ServiceLoader\\.load\\(\\s*(\\w+)\\.class", file));
                }
            }
            assertThat(declared("uses [a-z.]+(\\w+);", module)).containsExactlyInAnyOrderElementsOf(loaded);
        }
    }
}
