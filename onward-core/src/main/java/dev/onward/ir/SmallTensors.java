package dev.onward.ir;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Works out small maps element by element, so that chains such as Shape, Gather, Concat become host arithmetic. */
final class SmallTensors extends Rewriter {
    private SmallTensors() {}

    /** The elements of a map, or null unless the host can compute every one. */
    static @Nullable List<Expr> contents(Node node) {
        Op.Map map = (Op.Map) node.op();
        Val output = node.output();
        if (!output.isSmall() || !node.inputs().stream().allMatch(v -> v.isSmall() && v.contents() != null)) {
            return null;
        }
        List<Expr> contents = new ArrayList<>();
        for (int i = 0; i < output.count().value(); i++) {
            Expr element = new SmallTensors()
                    .bind(map.axes(), Axes.unflatten(Dim.of(i), output.shape()))
                    .apply(map.body());
            if (!element.isHost() || (element.canFail() && element.symbols().isEmpty())) {
                return null;
            }
            contents.add(Codecs.round(output.element(), element));
        }
        return contents;
    }

    @Override
    protected List<Expr> fold(Fold fold) {
        List<Dim> extents = applyDims(fold.axes().extents());
        Dim count = Dim.product(extents);
        if (!count.isConstant()
                || count.value() > Val.SMALL
                || fold.next().stream().anyMatch(Expr::hasFold)) {
            return super.fold(fold);
        }
        List<Expr> values = applyAll(fold.initial());
        for (int step = 0; step < count.value(); step++) {
            values = new SmallTensors()
                    .inherit(this)
                    .bind(fold.axes(), Axes.unflatten(Dim.of(step), extents))
                    .bindVariables(fold.accumulators(), values)
                    .applyAll(fold.next());
        }
        return values;
    }
}
