package dev.onward.formats.torch.evaluator;

import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.aten.Aten;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.ops.Indices;
import dev.onward.source.Contents;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Counts the tensors of a saved module, and the operators in the code of each of its objects. */
final class Census {
    private final Library library;
    private final Set<StoredTensor> tensors = new LinkedHashSet<>();
    private final List<Pickled.Instance> objects = new ArrayList<>();
    private final Set<String> named = new HashSet<>();
    private final IdentityHashMap<Definition.Def, Map<String, Long>> functions = new IdentityHashMap<>();

    Census(Library library, Pickled.Instance root) {
        this.library = library;
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Deque<Object> open = new ArrayDeque<>(library.constants());
        open.push(root);
        while (!open.isEmpty()) {
            Object next = open.pop();
            if (!seen.add(next)) {
                continue;
            }
            switch (next) {
                case StoredTensor tensor -> tensors.add(tensor);
                case Pickled.Quantised quantised -> open.add(quantised.codes());
                case Pickled.Tuple tuple -> open.addAll(tuple.items());
                case List<?> items -> open.addAll(items);
                case Map<?, ?> entries -> open.addAll(entries.values());
                case Pickled.Instance object -> {
                    objects.add(object);
                    open.add(object.state());
                }
                default -> {}
            }
        }
    }

    /** Tied weights appear once. */
    Set<StoredTensor> tensors() {
        return tensors;
    }

    void count(Contents contents) {
        tensors.forEach(tensor -> contents.addParameters(tensor.type(), tensor.count()));
        methods(objects.getFirst()).forEach(method -> named.add(method.name()));
        for (int known = 0; known < named.size(); ) {
            known = named.size();
            calledMethods().forEach(this::operators);
        }
        calledMethods().forEach(method -> operators(method).forEach(contents::addOperator));
        contents.operators().keySet().stream()
                .filter(name -> !Aten.has(name))
                .forEach(name -> contents.addUnsupported(Aten.qualified(name)));
    }

    /** For each object, the methods that the root offers or that such a method names. */
    private List<Definition.Def> calledMethods() {
        return objects.stream()
                .flatMap(this::methods)
                .filter(method -> named.contains(method.name()))
                .toList();
    }

    private Stream<Definition.Def> methods(Pickled.Instance object) {
        return library.find(object.className()) instanceof Definition.ClassDef defined
                ? defined.methods().values().stream()
                        .filter(method -> !method.name().startsWith("__"))
                : Stream.empty();
    }

    /** Those of a function, and of the functions that it names. One that names itself finds an unfinished count. */
    private Map<String, Long> operators(Definition.Def function) {
        Map<String, Long> counts = functions.get(function);
        if (counts == null) {
            counts = new HashMap<>();
            functions.put(function, counts);
            visitAll(function.body(), counts);
        }
        return counts;
    }

    private void visitAll(List<Statement> statements, Map<String, Long> counts) {
        for (Statement statement : statements) {
            switch (statement) {
                case Statement.Assign assign -> visit(assign.value(), counts);
                case Statement.Return result -> visit(result.value(), counts);
                case Statement.If branch ->
                    visit(branch.condition(), Indices.join(branch.then(), branch.otherwise()), counts);
                case Statement.For loop -> visit(loop.count(), loop.body(), counts);
                case Statement.While loop -> visit(loop.condition(), loop.body(), counts);
                case Statement.With with -> visit(with.manager(), with.body(), counts);
            }
        }
    }

    private void visit(Expression head, List<Statement> body, Map<String, Long> counts) {
        visit(head, counts);
        visitAll(body, counts);
    }

    private void visit(Expression expression, Map<String, Long> counts) {
        if (expression instanceof Expression.Attribute attribute) {
            named.add(attribute.name());
            if (library.find(attribute.path()) instanceof Definition.Def function) {
                Map.copyOf(operators(function))
                        .forEach((name, count) -> counts.merge(name, count, Contents::saturatedSum));
            }
        } else if (expression instanceof Expression.Call(Expression function, var _, var _)) {
            String operator = Aten.unqualified(function.path());
            if (!operator.equals(function.path())) {
                counts.merge(operator, 1L, Contents::saturatedSum);
            }
        }
        expression.parts().forEach(part -> visit(part, counts));
    }
}
