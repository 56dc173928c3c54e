package dev.onward.tests.fuzz;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.tests.OnnxProtos.call;
import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.function;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.header;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.model;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.save;
import static dev.onward.tests.OnnxProtos.tensor;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onward.Tensor;
import dev.onward.tests.Proto;
import dev.onward.tests.Scripts;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import javax.imageio.ImageIO;

/** Files that grow in one way with a number. Each model takes {@link #INPUT}. */
enum Sized {
    POINTWISE_CHAIN,
    CONVOLUTION_CHAIN,
    RESIDUAL_BLOCKS,
    SIBLING_PRODUCTS,
    BRANCHES,
    VIEW_CHAIN,
    WIDE_CONCAT,
    WIDE_SUM,
    MANY_OUTPUTS,
    CONSTANT_DIAMONDS,
    TORCHSCRIPT_CHAIN,
    PT2_CHAIN,
    MXNET_CHAIN,
    TORCH7_CHAIN,
    CAFFE2_CHAIN,
    /** Thousands of them. */
    WEIGHTS,
    /** Thousands of them. */
    PNG_PIXELS,
    JPEG_PIXELS,
    NESTED_SUBGRAPHS,
    NESTED_FUNCTIONS,
    NESTED_EXPRESSIONS,
    NESTED_CALLS,
    NESTED_CONTAINERS,
    AXES,
    /** Each of so many functions calls the next twice. */
    DOUBLING_FUNCTIONS,
    DOUBLING_METHODS,
    DOUBLING_CONTAINERS,
    /** Each method calls the next twice, if its input has four axes. */
    DOUBLING_IN_BRANCHES,
    /** Each calls the next in both arms of a branch on the data. */
    DOUBLING_BY_ARMS,
    /** Three loops of so many passes inside each other, whose length is computed, around a branch. */
    LOOPS_IN_BRANCHES,
    /** Thousands of elements. */
    FILLED_TENSOR,
    /** Thousands of bytes. */
    DEFLATED_ARRAY,
    DEFLATED_SOURCE;

    static final Tensor INPUT = counting(0, 1, 4, 4, 4);

    private static final List<Proto> X = List.of(input("v0", FLOAT32, "batch", 4, 4, 4));
    private static final String FORWARD = "def forward(self, x: Tensor) -> Tensor:\n";

    Path write(Path parent, int n) throws IOException {
        Path folder = Files.createTempDirectory(parent, "sized");
        return switch (this) {
            case POINTWISE_CHAIN -> chain(folder, n, i -> List.of(node(i % 2 == 0 ? "Sin" : "Neg", "v" + i, next(i))));
            case CONVOLUTION_CHAIN ->
                chain(
                        folder,
                        n / 3,
                        i -> List.of(
                                constant("w" + i, counting(i, 4, 4, 1, 1)),
                                node("Conv", "v" + i + " w" + i, "c" + i),
                                node("Tanh", "c" + i, next(i))));
            case RESIDUAL_BLOCKS ->
                chain(
                        folder,
                        n / 4,
                        i -> List.of(
                                constant("w" + i, counting(i, 4, 4)),
                                node("MatMul", "v" + i + " w" + i, "p" + i),
                                node("Softmax", "p" + i, "s" + i),
                                node("Add", "s" + i + " v" + i, next(i))));
            case SIBLING_PRODUCTS ->
                chain(
                        folder,
                        n / 3,
                        i -> List.of(
                                constant("w" + i, counting(i, 4, 4)),
                                node("MatMul", "v0 w" + i, "p" + i),
                                node("Max", "p" + i + " v" + i, next(i))));
            case BRANCHES ->
                chain(
                        folder,
                        n / 5,
                        i -> List.of(
                                node("ReduceMax", "v" + i, "m" + i),
                                node("Cast", "m" + i, "c" + i, "to", 9),
                                node(
                                        "If",
                                        "c" + i,
                                        next(i),
                                        "then_branch",
                                        arm("Sin", i),
                                        "else_branch",
                                        arm("Cos", i))));
            case VIEW_CHAIN ->
                chain(
                        folder,
                        n / 4,
                        i -> List.of(
                                node("Transpose", "v" + i, "t" + i, "perm", List.of(0, 2, 3, 1)),
                                node("Shape", "v" + i, "s" + i),
                                node("Reshape", "t" + i + " s" + i, "r" + i),
                                node("Sin", "r" + i, next(i))));
            case WIDE_CONCAT -> wide(folder, n, "y", node("Concat", values(n), "y", "axis", 1));
            case WIDE_SUM -> wide(folder, n, "y", node("Sum", values(n), "y"));
            case MANY_OUTPUTS -> wide(folder, n, values(n));
            case CONSTANT_DIAMONDS -> diamonds(folder, n / 3);
            case TORCHSCRIPT_CHAIN ->
                new Scripts(FORWARD + "  x = torch.sin(x)\n".repeat(n) + "  return x").write(folder);
            case PT2_CHAIN -> exported(folder, n);
            case MXNET_CHAIN -> mxnet(folder, n);
            case TORCH7_CHAIN -> torch7(folder, sequential(1, n, i -> layer(4 + 2 * i, "nn.Tanh", "0\n")));
            case CAFFE2_CHAIN -> caffe2(folder, n);
            case WEIGHTS -> {
                Proto weights = header("w", 1, 4, 250L * n).add(9, new byte[4000 * n]);
                yield save(
                        folder,
                        model(21, graph(X, "y", node("MatMul", "v0 w", "y")).add(5, weights)));
            }
            case PNG_PIXELS -> image(folder, "png", n);
            case JPEG_PIXELS -> image(folder, "jpg", n);
            case NESTED_SUBGRAPHS -> subgraphs(folder, n);
            case NESTED_FUNCTIONS -> functions(folder, n, i -> new Proto[] {call("f" + i, "p", "q")});
            case DOUBLING_FUNCTIONS ->
                functions(folder, n, i -> new Proto[] {call("f" + i, "p", "r"), call("f" + i, "r", "q")});
            case NESTED_EXPRESSIONS ->
                new Scripts(FORWARD + "  return " + "torch.sin(".repeat(n) + "x" + ")".repeat(n)).write(folder);
            case NESTED_CALLS -> methods(folder, n, i -> "return self.f" + i + "(x)");
            case DOUBLING_METHODS -> methods(folder, n, i -> "return self.f" + i + "(self.f" + i + "(x))");
            case DOUBLING_IN_BRANCHES -> methods(folder, n, i -> """
                        if torch.eq(torch.dim(x), 4):
                          x = self.f%d(self.f%<d(x))
                        return x""".formatted(i));
            case DOUBLING_BY_ARMS -> methods(folder, n, i -> """
                        if bool(torch.gt(torch.sum(x), 0)):
                          y = self.f%d(torch.sin(x))
                        else:
                          y = self.f%<d(torch.cos(x))
                        return y""".formatted(i));
            case LOOPS_IN_BRANCHES -> new Scripts(FORWARD + """
                    n = torch.add(torch.dim(x), %d)
                    for i in range(n):
                      for j in range(n):
                        for k in range(n):
                          if torch.gt(k, 0):
                            x = torch.sin(x)
                    return x""".formatted(n - 4).indent(2)).write(folder);
            case NESTED_CONTAINERS -> torch7(folder, containers(n, 1));
            case DOUBLING_CONTAINERS -> torch7(folder, containers(n, 2));
            case AXES -> {
                long[] shape = new long[n];
                Arrays.setAll(shape, i -> i == 0 ? -1 : 1);
                yield chain(
                        folder,
                        1,
                        _ -> List.of(
                                constant("s", longs(shape)), node("Reshape", "v0 s", "r"), node("Sin", "r", "v1")));
            }
            case FILLED_TENSOR ->
                chain(
                        folder,
                        1,
                        _ -> List.of(
                                constant("s", longs(1000, n)), node("ConstantOfShape", "s", "v1", "value", longs(1))));
            case DEFLATED_ARRAY -> deflatedArrays(folder, n);
            case DEFLATED_SOURCE -> new Scripts(FORWARD + "  return x #" + "x".repeat(1000 * n)).write(folder);
        };
    }

    private static String next(int i) {
        return "v" + (i + 1);
    }

    private static Proto arm(String operator, int i) {
        return graph(List.of(), "arm", node(operator, "v" + i, "arm"));
    }

    private static Path chain(Path folder, int links, IntFunction<List<Proto>> link) {
        Proto graph = graph(X, "v" + links);
        IntStream.range(0, links).forEach(i -> graph.add(1, link.apply(i)));
        return save(folder, model(21, graph));
    }

    private static String values(int count) {
        return joined(count, " ", Sized::next);
    }

    /** Every value of a chain is needed to the end. */
    private static Path wide(Path folder, int count, String outputs, Proto... last) {
        Proto graph = graph(X, outputs, last);
        IntStream.range(0, count).forEach(i -> graph.add(1, node("Sin", "v" + i, next(i))));
        return save(folder, model(21, graph));
    }

    /** Each constant is too large to be kept, and is read twice. */
    private static Path diamonds(Path folder, int count) {
        Proto graph = graph(X, "c" + count).add(5, tensor("c0", counting(0, 20_000)));
        for (int i = 0; i < count; i++) {
            graph.add(1, node("Neg", "c" + i, "a" + i), node("Abs", "c" + i, "b" + i))
                    .add(1, node("Max", "a" + i + " b" + i, "c" + (i + 1)));
        }
        return save(folder, model(21, graph));
    }

    private static Path subgraphs(Path folder, int depth) {
        Proto inner = node("Sin", "v0", "y");
        for (int i = 0; i < depth; i++) {
            Proto otherwise = graph(List.of(), "y", node("Cos", "v0", "y"));
            inner = node("If", "c", "y", "then_branch", graph(List.of(), "y", inner), "else_branch", otherwise);
        }
        return save(
                folder, model(21, graph(X, "y", node("ReduceMax", "v0", "m"), node("Cast", "m", "c", "to", 9), inner)));
    }

    private static Path functions(Path folder, int count, IntFunction<Proto[]> calling) {
        Proto model = model(21, graph(X, "y", call("f" + count, "v0", "y")))
                .add(25, function("f0", "p", "q", node("Sin", "p", "q")));
        IntStream.range(0, count).forEach(i -> model.add(25, function("f" + (i + 1), "p", "q", calling.apply(i))));
        return save(folder, model);
    }

    private static Path methods(Path folder, int count, IntFunction<String> calling) throws IOException {
        IntFunction<String> method = i ->
                FORWARD.replace("forward", "f" + i) + (i == 0 ? "return torch.sin(x)" : calling.apply(i - 1)).indent(2);
        return new Scripts(joined(count + 1, "", method) + FORWARD + "  return self.f" + count + "(x)").write(folder);
    }

    private static String joined(int count, String separator, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(separator));
    }

    private static Path exported(Path folder, int n) throws IOException {
        IntFunction<String> value = i -> "{'as_tensor':{'name':'v" + i + "'}}";
        String nodes = joined(
                n,
                ",",
                i -> "{'target':'torch.ops.aten.sin.default','inputs':[{'name':'self','arg':" + value.apply(i)
                        + "}],'outputs':[" + value.apply(i + 1) + "]}");
        String program = """
                {'range_constraints':{},'graph_module':{'graph':{'inputs':[%s],'outputs':[%s],'nodes':[%s],
                'tensor_values':{'v0':{'dtype':7,'sizes':[{'as_int':1},{'as_int':4},{'as_int':4},{'as_int':4}]}}},
                'signature':{'input_specs':[{'user_input':1}],'output_specs':[{'user_output':1}]},
                'module_call_graph':[{'signature':{'out_spec':'[1,{}]',
                'in_spec':'[1,{\\'children_spec\\':[{\\'children_spec\\':[{}]},{}]}]'}}]}}""".formatted(value.apply(0), value.apply(n), nodes);
        return new Scripts("pass")
                .with("archive_format", "pt2")
                .with("models/model.json", program.replace('\'', '"'))
                .write(folder);
    }

    private static Path mxnet(Path folder, int n) throws IOException {
        Files.write(folder.resolve("net-0000.params"), Arrays.copyOf(new byte[] {0x12, 1}, 4 * Long.BYTES));
        String nodes = joined(n, "", i -> ",{'op':'sin','name':'n','inputs':[[" + i + ",0]]}");
        String symbol = "{'nodes':[{'op':'null','name':'x'}" + nodes + "],'heads':[[" + n + ",0]]}";
        return Files.writeString(folder.resolve("net-symbol.json"), symbol.replace('\'', '"'));
    }

    private static Path caffe2(Path folder, int n) {
        new Proto().add(2, new Proto().add(2, "unused").add(4, "ConstantFill")).writeTo(folder.resolve("init_net.pb"));
        Proto net = new Proto();
        IntStream.range(0, n)
                .forEach(i ->
                        net.add(2, new Proto().add(1, "v" + i).add(2, next(i)).add(4, "Tanh")));
        return net.writeTo(folder.resolve("predict_net.pb"));
    }

    private static Path torch7(Path folder, String text) throws IOException {
        return Files.writeString(folder.resolve("net.t7"), text);
    }

    /** In Torch7's text format. It takes the reference number and the next. */
    private static String layer(int number, String type, String fields) {
        return "4\n" + number + "\n3\nV 1\n" + type.length() + "\n" + type + "\n3\n" + (number + 1) + "\n" + fields;
    }

    private static String sequential(int number, int count, IntFunction<String> child) {
        String children = joined(count, "", i -> "1\n" + (i + 1) + "\n" + child.apply(i));
        return layer(number, "nn.Sequential", "1\n2\n7\nmodules\n3\n" + (number + 2) + "\n" + count + "\n" + children);
    }

    /** Each holds the next, once or twice. */
    private static String containers(int depth, int repeats) {
        String text = layer(3 * depth + 1, "nn.Tanh", "0\n");
        for (int level = depth - 1; level >= 0; level--) {
            List<String> children = List.of(text, "4\n" + (3 * level + 4) + "\n");
            text = sequential(3 * level + 1, repeats, children::get);
        }
        return text;
    }

    private static Path image(Path folder, String format, int n) throws IOException {
        int side = (int) Math.sqrt(1000.0 * n);
        Path file = folder.resolve("image." + format);
        ImageIO.write(new BufferedImage(side, side, BufferedImage.TYPE_BYTE_GRAY), format, file.toFile());
        return file;
    }

    private static Path deflatedArrays(Path folder, int n) throws IOException {
        Path file = folder.resolve("arrays.npz");
        int each = Math.min(n, 1_000_000);
        String header = "{'descr': '|u1', 'fortran_order': False, 'shape': (" + each + ", 1000)}";
        byte[] zeros = new byte[1000];
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
            for (int done = 0; done < n; done += each) {
                zip.putNextEntry(new ZipEntry(done + ".npy"));
                zip.write(("\u0093NUMPY\1\0" + (char) header.length() + "\0" + header).getBytes(ISO_8859_1));
                for (int row = 0; row < each; row++) {
                    zip.write(zeros);
                }
            }
        }
        return file;
    }
}
