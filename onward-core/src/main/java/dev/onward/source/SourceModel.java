package dev.onward.source;

import dev.onward.Method;
import dev.onward.Port;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;

/** A parsed model, which can write itself as a graph for any structure of inputs. */
public non-sealed interface SourceModel extends Source {
    List<Port> inputs();

    List<Port> outputs();

    /** Builds the graph and returns its outputs. Calls of this and of its late regions never overlap. */
    List<Val> build(GraphBuilder g, List<Val> inputs);

    @Override
    default List<Method> methods() {
        return List.of(new Method(Method.FORWARD, inputs(), outputs()));
    }

    static SourceModel of(List<Port> inputs, List<Port> outputs, BiFunction<GraphBuilder, List<Val>, List<Val>> graph) {
        return new SourceModel() {
            @Override
            public List<Port> inputs() {
                return inputs;
            }

            @Override
            public List<Port> outputs() {
                return outputs;
            }

            @Override
            public List<Val> build(GraphBuilder g, List<Val> values) {
                return graph.apply(g, values);
            }
        };
    }
}
