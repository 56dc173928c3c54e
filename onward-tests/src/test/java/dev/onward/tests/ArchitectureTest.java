package dev.onward.tests;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noMethods;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Precision;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Dependencies point one way, so that an operator or a format is written once for every device. */
class ArchitectureTest {
    static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(location -> !location.matches(Pattern.compile(".*/test(-classes)?/dev/onward/.*")))
            .importPackages("dev.onward");

    /** Every package may also use itself and the public API. */
    @ParameterizedTest
    @CsvSource({
        "ir, ''",
        "ops, ir",
        "passes, ir ops",
        "source, ir",
        "kernel, ir ops",
        "backend, ir passes kernel",
        "plan, ir ops passes source kernel backend interpreter",
        "interpreter, ir kernel backend",
        "cpu, ir ops passes kernel backend threads",
        "cuda, ir ops passes kernel backend threads",
        "formats, ir ops source",
        "vision, ir ops source threads",
        "server, ''",
        "cli, formats source vision server"
    })
    void aPackageUsesOnlyWhatLiesBelowIt(String name, String below) {
        String[] allowed = Arrays.stream((name + " " + below).strip().split(" ", -1))
                .map(part -> "dev.onward." + part + "..")
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage(allowed[0])
                .should()
                .dependOnClassesThat(resideInAPackage("dev.onward.*..").and(not(resideInAnyPackage(allowed))))
                .check(PRODUCT);
    }

    @Test
    void graphsAreBuiltWithoutKnowingTheDevice() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.onward.ir..", "dev.onward.ops..", "dev.onward.formats..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Device.class, LoadOptions.class, Precision.class)
                .check(PRODUCT);
    }

    /** The hub asks a format which other files a model needs. */
    @Test
    void formatsDoNotSeeEachOther() {
        slices().matching("dev.onward.formats.(*)..")
                .should()
                .notDependOnEachOther()
                .ignoreDependency(resideInAPackage("..formats.hub"), resideInAPackage("..formats.."))
                .ignoreDependency(
                        resideInAPackage("..formats.."), resideInAnyPackage("..formats.files", "..formats.graphs"))
                .check(PRODUCT);
    }

    @Test
    void theCoreNeedsOnlyTheJdk() {
        classes()
                .that()
                .resideOutsideOfPackages(
                        "dev.onward.cpu..",
                        "dev.onward.cuda..",
                        "dev.onward.formats..",
                        "dev.onward.vision..",
                        "dev.onward.server..",
                        "dev.onward.cli..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage("dev.onward..", "java..", "com.sun.management", "org.jspecify..", "")
                .check(PRODUCT);
    }

    @Test
    void thereIsNoJni() {
        noMethods().should().haveModifier(JavaModifier.NATIVE).check(PRODUCT);
    }

    @Test
    void everyPackageIsNullMarked() {
        assertThat(PRODUCT.stream().map(JavaClass::getPackage).distinct())
                .isNotEmpty()
                .allMatch(javaPackage -> javaPackage.isAnnotatedWith(NullMarked.class));
    }
}
