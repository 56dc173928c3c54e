"""The attention operators of com.microsoft."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from operators.case import MICROSOFT, Case, Input, array, codes, floats, integers, positives

case = partial(Case, domain=MICROSOFT, fed=99)

BATCH, LENGTH, PAST, HEADS, SIZE = 2, 5, 3, 4, 16
HIDDEN = HEADS * SIZE
MASKS = {
    "plain": None,
    "lengths": array([5, 3], np.int32),
    "ends_and_starts": array([5, 4, 1, 2], np.int32),
    "keys": array([[1, 1, 1, 1, 1], [1, 0, 1, 0, 0]], np.int32),
    "pairs": integers(2, BATCH, LENGTH, LENGTH) | np.eye(LENGTH, dtype=np.int32),
}


def cases() -> Iterator[Case]:
    yield from projected()
    yield from multi_head()
    yield from grouped()
    yield from rotary()


def projected() -> Iterator[Case]:
    inputs = [floats(BATCH, LENGTH, HIDDEN), floats(HIDDEN, 3 * HIDDEN, scale=0.3), floats(3 * HIDDEN)]
    past = floats(2, BATCH, HEADS, PAST, SIZE)
    for variant, mask in MASKS.items():
        yield case("Attention", variant, [*inputs, mask], num_heads=HEADS)
    yield case("Attention", "past", [*inputs, None, past], outputs=(0, 1), num_heads=HEADS, unidirectional=1)
    yield case("Attention", "bias", [*inputs, None, None, floats(1, HEADS, LENGTH, LENGTH)], num_heads=HEADS, scale=0.1)
    yield case("Attention", "sizes", inputs, num_heads=HEADS, qkv_hidden_sizes=[48, 48, 96])
    for variant, columns in (("tensor", ()), ("columns", (3 * HIDDEN,))):
        quantised = [
            codes(np.uint8, BATCH, LENGTH, HIDDEN),
            codes(np.uint8, HIDDEN, 3 * HIDDEN),
            floats(3 * HIDDEN),
            array(0.01),
            positives(*columns, scale=0.002),
            MASKS["lengths"],
            array(120, np.uint8),
            integers(20, *columns, dtype=np.uint8) + np.uint8(120),
        ]
        yield case("QAttention", variant, [np.asarray(x) for x in quantised], num_heads=HEADS)


def multi_head() -> Iterator[Case]:
    inputs = [floats(BATCH, LENGTH, HIDDEN) for _ in range(3)]
    for variant in ("plain", "lengths", "keys", "pairs"):
        yield case("MultiHeadAttention", variant, [*inputs, floats(3 * HIDDEN), MASKS[variant]], num_heads=HEADS)
    past = [floats(BATCH, HEADS, PAST, SIZE) for _ in range(2)]
    yield case("MultiHeadAttention", "cross", [inputs[0], *past], num_heads=HEADS)
    rest = [None, None, floats(BATCH, 1, LENGTH, PAST + LENGTH), *past]
    yield case("MultiHeadAttention", "past", [*inputs, *rest], outputs=(0, 1, 2), num_heads=HEADS, unidirectional=1)


def grouped() -> Iterator[Case]:
    query = partial(case, "GroupQueryAttention", outputs=(0, 1, 2), num_heads=HEADS, kv_num_heads=2)
    angles = [floats(20, SIZE // 2) for _ in range(2)]

    def inputs(fresh: int, past: int, totals: list[int]) -> list[Input]:
        batch = len(totals)
        tokens = [floats(batch, fresh, heads * SIZE) for heads in (HEADS, 2, 2)]
        caches = [floats(batch, 2, past, SIZE) if past else None for _ in range(2)]
        return [*tokens, *caches, array(totals, np.int32) - 1, array(max(totals), np.int32)]

    yield query("prompt", inputs(5, 0, [5, 5]), softcap=2.0)
    yield query("step", inputs(1, 6, [7, 4]), scale=0.5)
    yield query("window", inputs(1, 6, [7, 4]), local_window_size=3)
    yield query("continued", [*inputs(3, 4, [7]), *angles], do_rotary=1)
    yield query(
        "positions", [*inputs(1, 6, [7, 4]), *angles, array([[9], [2]], np.int64)], do_rotary=1, rotary_interleaved=1
    )
    yield query(
        "packed", [floats(2, 5, (HEADS + 4) * SIZE), None, None, *inputs(5, 0, [5, 5])[3:], *angles], do_rotary=1
    )
    yield query("smooth", inputs(5, 0, [5, 5]), smooth_softmax=1)
    yield query("sink", [*inputs(1, 6, [7, 7]), None, None, None, floats(2, 1, 1, 7), floats(HEADS)])


def rotary() -> Iterator[Case]:
    x = floats(BATCH, LENGTH, HIDDEN)
    positions = integers(20, BATCH, LENGTH, dtype=np.int64)
    yield case("RotaryEmbedding", "offset", [x, array([3], np.int64), floats(20, 8), floats(20, 8)])
    yield case(
        "RotaryEmbedding", "part", [x, positions, floats(20, 4), floats(20, 4)], num_heads=HEADS, rotary_embedding_dim=8
    )
    yield case(
        "RotaryEmbedding",
        "heads",
        [floats(BATCH, HEADS, LENGTH, SIZE), positions, floats(20, 8), floats(20, 8)],
        interleaved=1,
    )
