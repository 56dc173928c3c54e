package dev.onward.cpu;

import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.backend.Memory;
import dev.onward.backend.Unit;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.kernel.Call;
import org.jspecify.annotations.Nullable;

/** The kernels of one compiled graph. */
final class CpuUnit implements Unit {
    private final Target target;
    private final Memory memory;
    private @Nullable Toolbox tools;

    CpuUnit(Target target, Memory memory) {
        this.target = target;
        this.memory = memory;
    }

    @Override
    public Launcher compile(Call call) {
        return new GeneratedLauncher(call, target);
    }

    @Override
    public @Nullable Claim claim(Pattern pattern, Val output) {
        return CpuClaim.of(pattern, output, target, this::tools);
    }

    private Toolbox tools() {
        if (tools == null) {
            tools = new Toolbox(target, memory);
        }
        return tools;
    }

    @Override
    public void link() {}

    @Override
    public void close() {
        if (tools != null) {
            tools.close();
        }
    }
}
