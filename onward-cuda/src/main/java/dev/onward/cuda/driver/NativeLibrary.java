package dev.onward.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.OnwardException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A C library whose functions take integers and pointers and return a status. On every 64-bit ABI that CUDA supports,
 * each such argument fills one register or stack slot and the caller clears the stack, so one stub with the longest
 * argument list serves them all.
 */
@SuppressWarnings("restricted")
public final class NativeLibrary {
    private static final int MOST_ARGUMENTS = 15;
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(FunctionDescriptor.of(
                    JAVA_INT, Collections.nCopies(MOST_ARGUMENTS, JAVA_LONG).toArray(MemoryLayout[]::new)))
            .asSpreader(long[].class, MOST_ARGUMENTS);

    private final String name;
    private final SymbolLookup lookup;
    private final Map<String, MemorySegment> functions = new ConcurrentHashMap<>();

    private NativeLibrary(String name, SymbolLookup lookup) {
        this.name = name;
        this.lookup = lookup;
    }

    /** Opens a library by path, or by a name for the system's loader, for the life of the process. */
    public static Optional<NativeLibrary> open(String name) {
        try {
            return Optional.of(new NativeLibrary(name, SymbolLookup.libraryLookup(name, Arena.global())));
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    static String string(long address) {
        return MemorySegment.ofAddress(address).reinterpret(Integer.MAX_VALUE).getString(0);
    }

    String name() {
        return name;
    }

    public int call(String function, long... arguments) {
        Objects.checkIndex(arguments.length, MOST_ARGUMENTS + 1);
        MemorySegment address = functions.computeIfAbsent(
                function,
                _ -> lookup.find(function)
                        .orElseThrow(() -> new OnwardException(name + " is too old: it has no " + function)));
        try {
            return (int) CALL.invokeExact(address, Arrays.copyOf(arguments, MOST_ARGUMENTS));
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(function + " cannot throw", e);
        }
    }
}
