package dev.onward.spark;

import dev.onward.CancelledException;
import dev.onward.OnwardException;
import dev.onward.OutOfMemoryException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.jspecify.annotations.Nullable;

/**
 * Scores the rows of a partition in batches, and keeps their order.
 *
 * @param inputs the positions of the input columns
 * @param width the number of columns of a scored row, of which the error is the last
 */
record Scoring(Engines.Order order, List<Integer> inputs, int width) implements MapPartitionsFunction<Row, Row> {
    /** A row's input, and its cells so far, which are followed by room for the results and the error. */
    private record Item<I>(I input, List<@Nullable Object> cells, int filled) {}

    @Override
    public Iterator<Row> call(Iterator<Row> rows) throws IOException {
        if (!rows.hasNext()) {
            return rows;
        }
        Engine<?> engine = Engines.borrow(order, TaskContext.get());
        return new Iterator<>() {
            private Iterator<Row> scored = Collections.emptyIterator();

            @Override
            public boolean hasNext() {
                return scored.hasNext() || rows.hasNext();
            }

            @Override
            public Row next() {
                scored = scored.hasNext() ? scored : nextBatch(engine, rows);
                return scored.next();
            }
        };
    }

    private <I> Iterator<Row> nextBatch(Engine<I> engine, Iterator<Row> rows) {
        List<List<@Nullable Object>> all = new ArrayList<>();
        List<Item<I>> items = new ArrayList<>();
        try {
            while (all.size() < engine.batch() && rows.hasNext()) {
                Row row = rows.next();
                List<@Nullable Object> cells = Arrays.asList(new Object[width]);
                for (int i = 0; i < row.size(); i++) {
                    cells.set(i, row.get(i));
                }
                all.add(cells);
                try {
                    items.add(new Item<>(engine.prepare(inputsOf(row)), cells, row.size()));
                } catch (OnwardException e) {
                    blame(cells, e);
                }
            }
            items.stream()
                    .collect(Collectors.groupingBy(item -> engine.kind(item.input)))
                    .values()
                    .forEach(group -> run(engine, group));
        } finally {
            items.forEach(item -> engine.release(item.input));
        }
        return all.stream().map(cells -> RowFactory.create(cells.toArray())).iterator();
    }

    private List<Object> inputsOf(Row row) {
        for (int position : inputs) {
            if (row.isNullAt(position)) {
                throw new OnwardException(
                        "expected a value in the column " + row.schema().fieldNames()[position] + ", but found null");
            }
        }
        return inputs.stream().map(row::get).toList();
    }

    /** Halving a batch that fails finds the rows that are at fault. */
    private <I> void run(Engine<I> engine, List<Item<I>> items) {
        try {
            List<List<Object>> results =
                    engine.run(items.stream().map(Item::input).toList());
            for (int i = 0; i < items.size(); i++) {
                Item<I> item = items.get(i);
                Collections.copy(item.cells.subList(item.filled, width - 1), results.get(i));
            }
        } catch (OnwardException e) {
            if (items.size() == 1) {
                blame(items.getFirst().cells, e);
            } else {
                run(engine, items.subList(0, items.size() / 2));
                run(engine, items.subList(items.size() / 2, items.size()));
            }
        }
    }

    /** What is not the row's fault fails the task, so that Spark tries it again. */
    private void blame(List<@Nullable Object> cells, OnwardException error) {
        if (error instanceof OutOfMemoryException || error instanceof CancelledException) {
            throw error;
        }
        cells.set(width - 1, error.getMessage());
    }
}
