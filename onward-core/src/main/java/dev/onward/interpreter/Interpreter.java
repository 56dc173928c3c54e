package dev.onward.interpreter;

import dev.onward.Limits;
import dev.onward.backend.Backend;
import dev.onward.backend.Claim;
import dev.onward.backend.HostMemory;
import dev.onward.backend.HostStream;
import dev.onward.backend.Launcher;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Unit;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.kernel.Call;
import dev.onward.kernel.Schedule;
import org.jspecify.annotations.Nullable;

/** The back end that runs every definition as it is written. It compiles nothing, so it is its own unit. */
public final class Interpreter implements Backend, Unit {
    private final Memory memory;

    public Interpreter(Limits limits) {
        memory = HostMemory.INSTANCE.share(limits);
    }

    @Override
    public Memory memory() {
        return memory;
    }

    @Override
    public Schedule schedule() {
        return Schedule.LOOPS;
    }

    /** So that what a GPU runs is checked where there is none. */
    @Override
    public boolean isWide() {
        return true;
    }

    @Override
    public Unit newUnit() {
        return this;
    }

    @Override
    public Stream newStream() {
        return new HostStream();
    }

    @Override
    public Launcher compile(Call call) {
        return (binding, _) -> new InterpretedLaunch(call, binding);
    }

    @Override
    public @Nullable Claim claim(Pattern pattern, Val output) {
        return null;
    }

    @Override
    public void link() {}

    @Override
    public void close() {}
}
