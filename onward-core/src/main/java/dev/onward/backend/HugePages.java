package dev.onward.backend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.util.Set;

/**
 * Zeroed memory that Linux is asked to back with pages of 2 MiB, as it mostly does only on request. They take far fewer
 * faults to fill, and fewer address translations to read. An arena cannot ask, as it writes to its memory at once.
 */
public final class HugePages {
    private static final long PAGE = 2 << 20;
    /** The systems for which the constants below hold. */
    private static final boolean OFFERED = System.getProperty("os.name").equals("Linux")
            && Set.of("amd64", "aarch64").contains(System.getProperty("os.arch"));

    private static final long PROT_READ_WRITE = 0x3;
    private static final long MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final long MAP_FAILED = -1;
    private static final long MADV_HUGEPAGE = 14;

    private final long start;
    private final long length;

    private HugePages(long start, long length) {
        this.start = start;
        this.length = length;
    }

    static boolean suit(long bytes) {
        return OFFERED && bytes >= PAGE;
    }

    /** Links the functions, which is slow the first time. */
    public static void prepare() {
        if (OFFERED) {
            map(PAGE).unmap();
        }
    }

    /** The room for aligning is never touched, and a last part of a page gets small ones, so nothing is wasted. */
    static HugePages map(long bytes) {
        long length = bytes + PAGE;
        long start = Libc.call(Libc.MMAP, 0, length, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1);
        if (start == MAP_FAILED) {
            throw new OutOfMemoryError("mmap has failed");
        }
        HugePages pages = new HugePages(start, length);
        // A system that has them turned off refuses, and the memory works all the same.
        Libc.call(Libc.MADVISE, pages.address(), bytes & -PAGE, MADV_HUGEPAGE, 0, 0);
        return pages;
    }

    long address() {
        return (start + PAGE - 1) & -PAGE;
    }

    void unmap() {
        Libc.call(Libc.MUNMAP, start, length, 0, 0, 0);
    }

    /** All arguments travel in registers, so one signature serves the three functions and is linked once. */
    private static final class Libc {
        static final MethodHandle MMAP = function("mmap");
        static final MethodHandle MADVISE = function("madvise");
        static final MethodHandle MUNMAP = function("munmap");

        @SuppressWarnings("restricted")
        private static MethodHandle function(String name) {
            Linker linker = Linker.nativeLinker();
            return linker.downcallHandle(
                    linker.defaultLookup().findOrThrow(name),
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
        }

        static long call(MethodHandle function, long a, long b, long c, long d, long e) {
            try {
                return (long) function.invokeExact(a, b, c, d, e, 0L);
            } catch (Error error) {
                throw error;
            } catch (Throwable impossible) {
                throw new LinkageError("a call of the C library has thrown", impossible);
            }
        }
    }
}
