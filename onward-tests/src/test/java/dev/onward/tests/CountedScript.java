package dev.onward.tests;

import dev.onward.ElementType;
import dev.onward.Method;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.source.Guards;
import dev.onward.source.ModelFiles;
import dev.onward.source.Script;
import dev.onward.source.Tree;
import java.nio.file.Path;
import java.util.List;

/** A file's script that counts the graphs which are built from it. */
final class CountedScript implements Script {
    private final Script script;
    private int builds;

    CountedScript(Path file) {
        script = (Script) ModelFiles.open(file);
    }

    int builds() {
        return builds;
    }

    @Override
    public List<Method> methods() {
        return script.methods();
    }

    @Override
    public ElementType floatType() {
        return script.floatType();
    }

    @Override
    public Result build(GraphBuilder g, String method, List<Tree<Val>> inputs, Tree<Val> state, Guards guards) {
        builds++;
        return script.build(g, method, inputs, state, guards);
    }

    @Override
    public void close() {
        script.close();
    }
}
