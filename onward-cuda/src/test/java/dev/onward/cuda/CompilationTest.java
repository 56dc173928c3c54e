package dev.onward.cuda;

import static dev.onward.ElementType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.cuda.compile.Choices;
import dev.onward.cuda.compile.KernelCache;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.driver.Nvrtc;
import dev.onward.cuda.emit.KernelSource;
import dev.onward.cuda.matrix.Products;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.kernel.Kernel;
import dev.onward.kernel.MapLowering;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Schedule;
import dev.onward.kernel.View;
import dev.onward.ops.Activations;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The templates and generated kernels compile for each generation of GPU. This needs NVRTC but no GPU. */
class CompilationTest {
    private static Nvrtc nvrtc() {
        try {
            return Nvrtc.forDriver(13_000);
        } catch (OnwardException e) {
            if (System.getenv("CI") != null) {
                throw e;
            }
            return abort(e.getMessage());
        }
    }

    @ParameterizedTest
    @CsvSource({"75, FP16", "75, FP32", "80, BF16", "86, TF32", "89, FP16", "90, FP16", "90, BF16", "120, FP16"})
    void everythingCompiles(int capability, Precision precision, @TempDir Path cache) {
        Nvrtc nvrtc = nvrtc();
        Chip chip = new Chip(capability, 100);
        Library library = new Library();
        Choices choices = new Choices(new KernelCache(cache, 0), "any", false);
        Products products =
                new Products(new Products.Setting(chip, precision, choices, new AtomicBoolean()), library, _ -> 0);
        addConvolution(products);
        boolean narrow = precision == Precision.FP16 || precision == Precision.BF16;
        if (narrow) {
            addExpandedDepthwise(products);
            addAttention(products);
        }
        Val x = Val.of(new Type.Array(ElementType.FLOAT16, Dim.list(64, 1024)));
        addMap(library, x, index -> x.at(index).tanh().to(Scalar.I64).div(3).to(Scalar.F32));
        addMap(
                library,
                x,
                index -> x.at(index).sub(Fold.sum(Scalar.F32, Dim.list(1024), k -> x.at(index.get(0), k.get(0)))));
        assertThat(library.sources())
                .hasSize(narrow ? 4 : 2)
                .allSatisfy(source ->
                        assertThat(nvrtc.compile(source, nvrtc.options(chip))).startsWith(0x7f, 'E', 'L', 'F'));
    }

    private static void addConvolution(Products products) {
        Val image = Val.of(new Type.Array(FLOAT32, Dim.list(1, 64, 14, 14)));
        Val weights = Val.constant(Tensor.of(new float[64 * 64 * 9], 64, 64, 3, 3));
        Window window = Window.of(Window.Axis.of(3, 1, 1), Window.Axis.of(3, 1, 1));
        Claim claim = products.claim(new Pattern.Conv(image, weights, null, window, 1), image);
        View rows = View.rows(claim.storage(), image.shape(), 1, claim.alignment());
        List<Symbol> symbols = List.of(Symbol.variable(), Symbol.variable(), Symbol.variable());
        List<Expr> x = symbols.stream()
                .map(symbol -> Expr.variable(Scalar.F32, symbol))
                .toList();
        ScalarFunction epilogue = ScalarFunction.of(
                symbols, Activations.sigmoid(x.get(0)).add(x.get(1)).max(x.get(2)));
        claim.compile(new Claim.Site(List.of(rows), rows, epilogue, List.of(rows), List.of(new float[64])));
    }

    private static Claim.Site site(Claim claim, Val tensor, int rowAxis, int inputs) {
        View rows = View.rows(claim.storage(), tensor.shape(), rowAxis, claim.alignment());
        Pointwise identity = Pointwise.identity();
        ScalarFunction epilogue = ScalarFunction.of(identity.parameters(), identity.result());
        return new Claim.Site(Collections.nCopies(inputs, rows), rows, epilogue, List.of(), List.of());
    }

    private static void addExpandedDepthwise(Products products) {
        Val image = Val.of(new Type.Array(FLOAT32, Dim.list(1, 40, 14, 14)));
        List<Joint.Member> members = new ArrayList<>();
        for (int size : List.of(1, 3)) {
            int channels = size == 1 ? 40 : 1;
            Val weights = Val.constant(Tensor.of(new float[40 * channels * size * size], 40, channels, size, size));
            Window.Axis axis = Window.Axis.of(size, 1, size / 2);
            Claim claim =
                    products.claim(new Pattern.Conv(image, weights, null, Window.of(axis, axis), 40 / channels), image);
            members.add(new Joint.Member(claim, Pointwise.identity(), image, size == 3));
        }
        Products.join(members)
                .compile(members.stream()
                        .map(member -> site(member.claim(), image, 1, 1))
                        .toList());
    }

    private static void addAttention(Products products) {
        Val heads = Val.of(new Type.Array(FLOAT32, Dim.list(1, 64, 64, 64)));
        Claim claim = products.claim(new Pattern.Attention(heads, heads, heads, Pointwise.identity(), false), heads);
        claim.compile(site(claim, heads, 3, 3));
    }

    private static void addMap(Library library, Val x, Function<List<Dim>, Expr> element) {
        Axes axes = Axes.over(x.shape());
        View input = View.dense(x.element(), x.shape());
        Op.Map map = new Op.Map(axes, element.apply(axes.index()));
        Kernel kernel = MapLowering.lower(map, View.dense(x.element(), x.shape()), _ -> input, Schedule.THREADS)
                .kernel();
        library.generated(kernel, name -> KernelSource.of(kernel, name));
    }
}
