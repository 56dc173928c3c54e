package dev.onward.cpu;

import dev.onward.kernel.Kernel;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Operand.Local;
import dev.onward.kernel.Stmt;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a kernel into methods that are small enough for the JIT compiler, which leaves any of more than 8,000 bytes to
 * the interpreter. Nearly every kernel is one method. Locals that several methods use live in an array.
 */
final class Outline {
    /** In simple statements, of up to about 35 bytes each. */
    private static final int METHOD_WEIGHT = 220;

    private static final int POLYNOMIAL_WEIGHT = 8;
    private static final int LOOP_WEIGHT = 8;

    sealed interface Piece {}

    /** A statement whose blocks, in the order of {@link Statements#blocks}, are given as pieces. */
    record Inline(Stmt statement, List<List<Piece>> blocks, int weight) implements Piece {}

    record Invoke(int method) implements Piece {}

    private final List<List<Piece>> methods = new ArrayList<>();
    private final int[] owners;
    private final Map<Local, Integer> shared = new HashMap<>();

    Outline(Kernel kernel) {
        methods.add(fit(kernel.body(), METHOD_WEIGHT));
        owners = new int[kernel.locals()];
        Arrays.fill(owners, -1);
        for (int method = 0; method < methods.size(); method++) {
            noteUses(methods.get(method), method);
        }
    }

    /** The last one is the kernel's body. */
    List<List<Piece>> methods() {
        return methods;
    }

    /** The position in the array of each local that several methods use. */
    Map<Local, Integer> shared() {
        return shared;
    }

    private static int weight(Piece piece) {
        return piece instanceof Inline inline ? inline.weight : 1;
    }

    private static int weight(List<Piece> pieces) {
        int sum = 0;
        for (Piece piece : pieces) {
            sum += weight(piece);
        }
        return sum;
    }

    private List<Piece> fit(List<Stmt> block, int limit) {
        List<Piece> pieces = new ArrayList<>();
        for (Stmt statement : block) {
            List<List<Stmt>> nested = Statements.blocks(statement);
            List<List<Piece>> blocks = new ArrayList<>();
            int weight = statement instanceof Stmt.Compute compute
                            && Polynomials.covers(
                                    compute.prim(), compute.target().type())
                    ? POLYNOMIAL_WEIGHT
                    : statement instanceof Stmt.For ? LOOP_WEIGHT : 1;
            for (List<Stmt> inner : nested) {
                blocks.add(fit(inner, (METHOD_WEIGHT - LOOP_WEIGHT) / nested.size()));
                weight += weight(blocks.getLast());
            }
            pieces.add(new Inline(statement, blocks, weight));
        }
        while (weight(pieces) > limit) {
            pieces = moveToMethods(pieces);
        }
        return pieces;
    }

    private List<Piece> moveToMethods(List<Piece> pieces) {
        List<Piece> calls = new ArrayList<>();
        int room = 0;
        for (Piece piece : pieces) {
            if (weight(piece) > room) {
                calls.add(new Invoke(methods.size()));
                methods.add(new ArrayList<>());
                room = METHOD_WEIGHT;
            }
            methods.getLast().add(piece);
            room -= weight(piece);
        }
        return calls;
    }

    private void noteUses(List<Piece> pieces, int method) {
        for (Piece piece : pieces) {
            if (piece instanceof Inline inline) {
                noteUse(Statements.written(inline.statement), method);
                for (Operand operand : Statements.reads(inline.statement)) {
                    noteUse(operand, method);
                }
                for (List<Piece> block : inline.blocks) {
                    noteUses(block, method);
                }
            }
        }
    }

    private void noteUse(@Nullable Operand operand, int method) {
        if (operand instanceof Local local) {
            if (owners[local.number()] < 0) {
                owners[local.number()] = method;
            } else if (owners[local.number()] != method) {
                shared.putIfAbsent(local, shared.size());
            }
        }
    }
}
