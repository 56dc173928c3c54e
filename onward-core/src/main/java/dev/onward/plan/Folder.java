package dev.onward.plan;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Tensor;
import dev.onward.backend.Backend;
import dev.onward.backend.Providers;
import dev.onward.interpreter.Interpreter;
import dev.onward.ir.Cost;
import dev.onward.ir.Evaluator;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Val;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Computes constants on the host: small ones in the interpreter, and large ones with the CPU back end. */
public final class Folder implements Evaluator, AutoCloseable {
    /** Below this many instructions, interpreting is over before generated code would be warm. */
    private static final double INTERPRETED_WORK = 100_000;

    private final LoadOptions options;
    private @Nullable Backend fast;

    public Folder(int threads) {
        this(LoadOptions.on(Device.cpu()).withThreads(threads));
    }

    /** Works within the threads and the limits of a model. */
    Folder(LoadOptions model) {
        this.options = LoadOptions.on(Device.cpu()).withThreads(model.threads()).withLimits(model.limits());
    }

    @Override
    public synchronized Tensor evaluate(Node node, Val output) {
        double work = output.count().value() * (node.op() instanceof Op.Map map ? 1 + Cost.of(map.body()) : 64);
        Backend backend = work < INTERPRETED_WORK ? new Interpreter(options.limits()) : fast();
        Compiler compiler = new Compiler(backend, this, false, false);
        try (Workspace workspace = new Workspace(backend, options.limits());
                Execution execution = new Execution(workspace, compiler, null)) {
            Plan plan = compiler.compile(new Region(List.of(), List.of(node), List.of(output)));
            return (Tensor) execution
                    .transfers()
                    .download(execution.run(plan, List.of()).getFirst());
        }
    }

    private Backend fast() {
        if (fast == null) {
            fast = Providers.find(Device.Kind.CPU)
                    .map(provider -> provider.open(options))
                    .orElseGet(() -> new Interpreter(options.limits()));
        }
        return fast;
    }

    @Override
    public synchronized void close() {
        if (fast != null) {
            fast.close();
        }
    }
}
