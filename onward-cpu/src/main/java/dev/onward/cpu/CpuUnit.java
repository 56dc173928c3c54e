package dev.onward.cpu;

import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.backend.Launcher;
import dev.onward.backend.Memory;
import dev.onward.backend.Unit;
import dev.onward.ir.Node;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.kernel.Call;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The kernels of one compiled graph. */
final class CpuUnit implements Unit {
    private final Target target;
    private final Memory memory;
    private @Nullable Toolbox tools;
    private Rectified rectified = new Rectified(List.of());

    CpuUnit(Target target, Memory memory) {
        this.target = target;
        this.memory = memory;
    }

    @Override
    public Launcher compile(Call call) {
        return new GeneratedLauncher(call, target);
    }

    @Override
    public void survey(List<Node> nodes) {
        rectified = new Rectified(nodes);
    }

    @Override
    public @Nullable Claim claim(Pattern pattern, Val output) {
        return CpuClaim.of(pattern, output, rectified, target, this::tools);
    }

    @Override
    public @Nullable Joint join(List<Joint.Member> members) {
        return Chain.of(members, this::tools);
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
