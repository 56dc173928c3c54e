package dev.onward.tests;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static dev.onward.ElementType.STRING;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.onnx.OnnxFormat;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Only text, dictionaries, absent optionals and image files are handled by plain Java. Everything else runs on the model's device. */
class HostRouteTest {
    @Test
    void numericOperatorsHaveNoWayToTheHost() {
        noClasses()
                .that()
                .haveNameNotMatching(
                        ".*\\.(GraphBuilder|Texts|TextOperators|DictionaryOperators|SequenceOperators|ImageDecoding)")
                .should()
                .callMethodWhere(target(nameMatching("host|onHost"))
                        .and(target(owner(nameMatching(".*\\.(GraphBuilder|Texts)")))))
                .check(new ClassFileImporter().importPackages("dev.onward.ir", "dev.onward.ops", "dev.onward.formats"));
    }

    /** ONWARD_ONNX_SUITE names the folder backend/test/data of the onnx Python package. */
    @Test
    void noNumericCaseOfTheSuiteHasAHostStep() throws IOException {
        Path suite = Shared.require(Path.of(System.getenv().getOrDefault("ONWARD_ONNX_SUITE", "ONWARD_ONNX_SUITE")));
        List<Path> cases;
        try (Stream<Path> files = Files.find(suite, 3, (file, _) -> file.endsWith("model.onnx"))) {
            cases = files.map(Path::getParent)
                    .filter(folder -> !name(folder).startsWith("test_gradient"))
                    .toList();
        }
        assertThat(cases).hasSize(1903);
        assertThat(cases.stream().filter(HostRouteTest::usesHost).map(HostRouteTest::name))
                .contains("test_string_concat")
                .allMatch(name -> name.matches(
                        "(?i)test_(.*string.*|strnorm.*|regex_.*|image_decoder_.*|ai_onnx_ml_label_encoder_.*)"));
    }

    private static String name(Path folder) {
        return folder.getFileName().toString();
    }

    /** Numeric inputs become constants, so that no part of the graph is put off until their values are known. */
    private static boolean usesHost(Path folder) {
        List<Region> built = new ArrayList<>();
        try (SourceModel source = new OnnxFormat().open(folder.resolve("model.onnx"), Limits.DEFAULT)) {
            List<Port> ports = source.inputs();
            List<Value> values = IntStream.range(0, ports.size())
                    .mapToObj(i -> OnnxValues.read(folder.resolve("test_data_set_0/input_" + i + ".pb"), ports.get(i)))
                    .toList();
            SourceModel spy = SourceModel.of(ports, source.outputs(), (g, inputs) -> {
                List<Val> outputs = source.build(
                        g,
                        IntStream.range(0, ports.size())
                                .mapToObj(i -> values.get(i) instanceof Tensor tensor && tensor.type() != STRING
                                        ? g.constant(tensor)
                                        : inputs.get(i))
                                .toList());
                built.add(g.finish(inputs, outputs));
                return outputs;
            });
            try (Model model =
                    Model.compile(spy, LoadOptions.on(Device.interpreter()).withPasses(false))) {
                if (built.isEmpty()) {
                    model.run(values.toArray(Value[]::new));
                }
            } catch (OnwardException e) {
                // An image without a codec fails in its call, after its graph was seen.
                if (built.isEmpty()) {
                    throw e;
                }
            }
        }
        return usesHost(built.getFirst());
    }

    private static boolean usesHost(Region region) {
        return region.nodes().stream().anyMatch(node -> switch (node.op()) {
            case Op.Host _ -> !node.outputs().stream().allMatch(output -> output.type() == Type.Other.NONE);
            case Op.If branch -> usesHost(branch.then()) || usesHost(branch.otherwise());
            case Op.Loop loop -> usesHost(loop.body());
            default -> false;
        });
    }
}
