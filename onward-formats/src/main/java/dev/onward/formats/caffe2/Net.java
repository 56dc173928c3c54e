package dev.onward.formats.caffe2;

import dev.onward.formats.files.Message;
import dev.onward.formats.graphs.Step;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A {@code NetDef}. The numbers are those of the fields in {@code caffe2.proto}. */
record Net(List<Operator> operators, List<String> inputs, List<String> outputs) {
    /**
     * An {@code OperatorDef}.
     *
     * @param arms of an {@code If}: the operators of both branches
     */
    record Operator(
            String type,
            List<String> inputs,
            List<String> outputs,
            Map<String, Message> arguments,
            List<List<Operator>> arms)
            implements Step {
        @Override
        public Collection<String> uses() {
            return Stream.concat(inputs.stream(), arms.stream().flatMap(arm -> Step.needs(arm, outputs).stream()))
                    .toList();
        }

        /** An absent argument is an empty one. */
        Message argument(String name) {
            return arguments.getOrDefault(name, Message.EMPTY);
        }

        /** This and the operators in its branches. */
        Stream<Operator> all() {
            return Stream.concat(
                    Stream.of(this), arms.stream().flatMap(List::stream).flatMap(Operator::all));
        }
    }

    static Net read(Message net) {
        return new Net(net.messages(2).stream().map(Net::operator).toList(), net.strings(7), net.strings(8));
    }

    static boolean onlyFills(Message net) {
        return net.messages(2).stream().allMatch(operator -> operator.string(4).endsWith("Fill") && !operator.has(1));
    }

    private static Operator operator(Message operator) {
        Map<String, Message> arguments = new HashMap<>();
        operator.messages(5).forEach(argument -> arguments.put(argument.string(1), argument));
        String type = operator.string(4);
        List<List<Operator>> arms = type.equals("If")
                ? Stream.of("then_net", "else_net")
                        .map(name -> arguments.containsKey(name)
                                ? read(arguments.get(name).message(8)).operators
                                : List.<Operator>of())
                        .toList()
                : List.of();
        return new Operator(type, operator.strings(1), operator.strings(2), arguments, arms);
    }

    /**
     * Gives each operator just the outputs that something reads. That drops those that only training needs, and makes
     * the outputs of an {@code If} the blobs that its branches write for later.
     */
    static List<Operator> trimmed(List<Operator> operators, Collection<String> results) {
        Set<String> live = new HashSet<>(results);
        List<Operator> trimmed = new ArrayList<>();
        for (Operator operator : operators.reversed()) {
            List<String> outputs = operator.arms.isEmpty()
                    ? operator.outputs.stream()
                            .map(name -> live.contains(name) ? name : "")
                            .toList()
                    : operator.all()
                            .flatMap(inner -> inner.outputs.stream())
                            .filter(live::contains)
                            .distinct()
                            .toList();
            if (outputs.stream().anyMatch(name -> !name.isEmpty())) {
                List<List<Operator>> arms =
                        operator.arms.stream().map(arm -> trimmed(arm, outputs)).toList();
                trimmed.add(new Operator(
                        operator.type,
                        arms.isEmpty()
                                ? operator.inputs
                                : operator.inputs.stream().limit(1).toList(),
                        outputs,
                        operator.arguments,
                        arms));
                outputs.forEach(live::remove);
                live.addAll(trimmed.getLast().uses());
            }
        }
        return trimmed.reversed();
    }
}
