package dev.onward.formats.torch.aten;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Failure;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Text;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Lists;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Python's lists, tuples, dicts and strings, and its exceptions. */
final class ContainerOperators {
    private static final int LONGEST_TEXT = 1 << 16;

    private ContainerOperators() {}

    static void register(Table t) {
        lists(t);
        dicts(t);
        texts(t);
        t.add("__is__", "a, b", c -> c.get(0).equals(c.get(1)));
        t.add("__isnot__", "a, b", c -> !c.get(0).equals(c.get(1)));
        t.add("unchecked_unwrap_optional _unwrap_optional wait", "a", c -> c.get(0));
        t.add("print Print warn _log_api_usage_once _set_grad_enabled set_grad_enabled", "*ignored", _ -> Values.NONE);
        t.add("warn", "message, stacklevel=2", _ -> Values.NONE);
        t.add("RaiseException", "message, kind=None", c -> {
            throw new Failure(
                    c.g().origin(), Text.of("the model raises an exception: ").plus(c.get(0)));
        });
        t.add("_assert_scalar _assert_async _assert", "self, assert_msg=failed", c -> {
            Object[] parts = Text.of(c.get(1)).parts().toArray();
            c.g().check(c.number(0).to(Scalar.BOOL), "%s".repeat(parts.length), parts);
            return Values.NONE;
        });
    }

    /** Any two values but tensors, which the overloads before this one take. */
    static void registerEquality(Table t) {
        t.add("eq", "a, b", c -> equal(c, c.get(0), c.get(1), 0));
        t.add("ne", "a, b", c -> equal(c, c.get(0), c.get(1), 0).not());
    }

    private static Expr equal(Call c, Object a, Object b, int depth) {
        if (a instanceof Expr x && b instanceof Expr y) {
            return NumberOperators.combine(x, y, Expr::eq);
        }
        if ((a instanceof Items || a instanceof Tuple) && (b instanceof Items || b instanceof Tuple)) {
            c.refuseIf(depth > 16, "deeply nested lists");
            List<Object> left = Values.items(c.context(), a);
            List<Object> right = Values.items(c.context(), b);
            return left.size() != right.size()
                    ? Expr.FALSE
                    : Indices.zip(left, right, (x, y) -> equal(c, x, y, depth + 1)).stream()
                            .reduce(Expr.TRUE, Expr::and);
        }
        c.refuseIf(
                a instanceof Handle || a instanceof Dict || a instanceof Instance,
                "tensors, dicts or objects inside it");
        boolean symbolic = a instanceof Text || b instanceof Text;
        return Expr.of(symbolic ? a.toString().equals(b.toString()) : a.equals(b));
    }

    private static void lists(Table t) {
        t.add(
                "len",
                "a:list",
                c -> runTime(c) instanceof Val list
                        ? Lists.length(c.g(), list)
                        : c.items(0).size());
        t.add(
                "__getitem__ select getitem TupleIndex",
                "list:list, idx",
                c -> runTime(c) instanceof Val list
                        ? Lists.at(c.g(), list, c.number(1))
                        : c.items(0).get(position(c, c.items(0).size())));
        t.add("append", "self:list, el", c -> {
            if (runTime(c) instanceof Val list) {
                list(c).slot().set(Lists.insert(c.g(), list, c.tensor(1), null));
                return c.get(0);
            }
            return edit(c, items -> items.add(c.get(1)));
        });
        t.add("_set_item", "l:list, idx, el", c -> edit(c, items -> items.set(position(c, items.size()), c.get(2))));
        t.add(
                "insert",
                "self:list, idx, el",
                c -> edit(c, items -> items.add(bound(c.fixed(1), items.size(), 0), c.get(2))));
        t.add("extend", "self:list, other", c -> edit(c, items -> items.addAll(c.items(1))));
        t.add("clear", "self:list", c -> edit(c, List::clear));
        t.add("reverse", "self:list", c -> edit(c, Collections::reverse));
        t.add("pop Delete", "self:list, idx=-1", c -> {
            int at = position(c, c.items(0).size());
            Object item = c.items(0).get(at);
            edit(c, items -> items.remove(at));
            return item;
        });
        t.add("list copy", "l:list", c -> c.items(0));
        t.add("add", "a:list, b:list", c -> Indices.join(c.items(0), c.items(1)));
        t.add("mul", "l:list, n", c -> repeated(c.items(0), c.fixed(1)));
        t.add("mul", "n, l:list", c -> repeated(c.items(1), c.fixed(0)));
        t.add(
                "slice",
                "l:list, start=None, end=None, step=1",
                c -> c.get(0) instanceof Tuple ? Tuple.of(slice(c, c.items(0))) : slice(c, c.items(0)));
        t.add(
                "__contains__",
                "l:list, item",
                c -> c.items(0).stream()
                        .map(item -> equal(c, item, c.get(1), 0))
                        .reduce(Expr.FALSE, Expr::or));
        t.add(
                "index",
                "self:list, el",
                c -> IntStream.range(0, c.items(0).size())
                        .filter(i -> c.context().decide(equal(c, c.items(0).get(i), c.get(1), 0), true))
                        .findFirst()
                        .orElseThrow(() -> new OnwardException("the item is not in the list")));
    }

    private static Object runTime(Call c) {
        return c.get(0) instanceof Items list ? list.slot().get() : c.get(0);
    }

    private static Items list(Call c) {
        return Values.as(Items.class, c.get(0), "a list");
    }

    private static Object edit(Call c, Consumer<List<Object>> change) {
        list(c).edit(c.context(), change);
        return c.get(0);
    }

    private static int position(Call c, int length) {
        long at = c.fixed(1);
        if (at < -length || at >= length) {
            throw new OnwardException("the index " + at + " is outside a list of " + length + " items");
        }
        return (int) (at < 0 ? at + length : at);
    }

    private static int bound(long at, int length, int shift) {
        return Math.clamp(at < 0 ? at + length : at, shift, length + shift);
    }

    private static <T> List<T> slice(Call c, List<T> items) {
        int step = c.small(3);
        c.refuseIf(step == 0, "a step of 0");
        int shift = step > 0 ? 0 : -1;
        int start = c.has(1) ? bound(c.fixed(1), items.size(), shift) : step > 0 ? 0 : items.size() - 1;
        int end = c.has(2) ? bound(c.fixed(2), items.size(), shift) : step > 0 ? items.size() : -1;
        return LongStream.iterate(start, i -> step > 0 ? i < end : i > end, i -> i + step)
                .mapToObj(i -> items.get((int) i))
                .toList();
    }

    private static List<Object> repeated(List<Object> items, long times) {
        return IntStream.range(0, Values.length(Math.multiplyExact(times, items.size())))
                .mapToObj(i -> items.get(i % items.size()))
                .toList();
    }

    private static void dicts(Table t) {
        t.add("dict", "", c -> c.context().dict(Map.of()));
        t.add("dict copy", "self:dict", c -> c.context().dict(dict(c).entries()));
        t.add("dict", "inputs:list", c -> {
            Map<Object, Object> entries = new LinkedHashMap<>();
            for (Object item : c.items(0)) {
                List<Object> pair = Values.items(c.context(), item);
                entries.put(Dict.key(c.context(), pair.get(0)), pair.get(1));
            }
            return c.context().dict(entries);
        });
        t.add("len", "self:dict", c -> dict(c).entries().size());
        t.add("keys", "self:dict", c -> List.copyOf(dict(c).entries().keySet()));
        t.add("values", "self:dict", c -> List.copyOf(dict(c).entries().values()));
        t.add(
                "items",
                "self:dict",
                c -> dict(c).entries().entrySet().stream()
                        .map(e -> Tuple.of(List.of(e.getKey(), e.getValue())))
                        .toList());
        t.add("__contains__", "self:dict, key", c -> dict(c).entries().containsKey(key(c)));
        t.add("__getitem__", "self:dict, key", ContainerOperators::lookUp);
        t.add(
                "get",
                "self:dict, key, default_value=None",
                c -> dict(c).entries().getOrDefault(key(c), c.get(2)));
        t.add("_set_item", "l:dict, idx, v", c -> editDict(c, entries -> entries.put(key(c), c.get(2))));
        t.add(
                "update",
                "self:dict, to_add:dict",
                c -> editDict(c, entries -> entries.putAll(((Dict) c.get(1)).entries())));
        t.add("clear", "self:dict", c -> editDict(c, Map::clear));
        t.add("pop Delete", "self:dict, key, *default_value", c -> {
            Object value = c.arguments().size() > 2 ? dict(c).entries().getOrDefault(key(c), c.get(2)) : lookUp(c);
            editDict(c, entries -> entries.remove(key(c)));
            return value;
        });
    }

    private static Dict dict(Call c) {
        return (Dict) c.get(0);
    }

    private static Object key(Call c) {
        return Dict.key(c.context(), c.get(1));
    }

    private static Object lookUp(Call c) {
        Object value = dict(c).entries().get(key(c));
        if (value == null) {
            throw new OnwardException("there is no key '" + key(c) + "' among "
                    + dict(c).entries().keySet());
        }
        return value;
    }

    private static Object editDict(Call c, Consumer<Map<Object, Object>> change) {
        dict(c).edit(change);
        return Values.NONE;
    }

    private static void texts(Table t) {
        t.add("str", "elem", c -> Text.of(c.get(0)).simplified());
        t.add("add", "a:str, b:str", c -> limited(Text.of(c.get(0)).plus(c.get(1))));
        t.add("len", "s:str", c -> c.get(0).toString().length());
        t.add("lower", "self:str", c -> c.text(0).toLowerCase(Locale.ROOT));
        t.add("upper", "self:str", c -> c.text(0).toUpperCase(Locale.ROOT));
        t.add("startswith", "self:str, substr", c -> c.text(0).startsWith(c.text(1)));
        t.add("endswith", "self:str, substr", c -> c.text(0).endsWith(c.text(1)));
        t.add("find", "self:str, substr", c -> c.text(0).indexOf(c.text(1)));
        t.add("format percentFormat", "self:str, *values", c -> {
            String[] pieces = c.text(0)
                    .split(
                            c.name().equals("format") ? "\\{}" : "%[a-z]",
                            c.arguments().size());
            Text text = Text.of(pieces[0]);
            for (int i = 1; i < pieces.length; i++) {
                text = text.plus(c.get(i)).plus(pieces[i]);
            }
            return limited(text);
        });
    }

    private static Object limited(Text text) {
        if (text.parts().size() + text.toString().length() > LONGEST_TEXT) {
            throw new OnwardException("a string is past the limit of " + LONGEST_TEXT + " characters");
        }
        return text.simplified();
    }
}
