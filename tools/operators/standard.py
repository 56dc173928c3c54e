"""Options and sizes of standard operators that ONNX's suite does not reach."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from operators.case import Case, array, floats, integers


def cases() -> Iterator[Case]:
    yield from recurrent()
    yield from sampling()
    yield from algebra()
    yield from text()


def recurrent() -> Iterator[Case]:
    options: dict[str, list[dict[str, Any]]] = {
        "RNN": [
            {},
            {"activations": ["Affine", "ScaledTanh"], "activation_alpha": [0.2, 0.9], "activation_beta": [0.1, 0.7]},
        ],
        "GRU": [{}, {"linear_before_reset": 1, "clip": 0.5}],
        "LSTM": [{}, {"input_forget": 1, "activations": ["HardSigmoid", "Softsign", "Elu"] * 2}],
    }
    for operator, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        inputs = [floats(6, 3, 5), floats(2, gates * 4, 5), floats(2, gates * 4, 4), floats(2, gates * 8)]
        inputs += [array([6, 1, 4], np.int32), floats(2, 3, 4)]
        inputs += [floats(2, 3, 4), floats(2, 12)] if operator == "LSTM" else []
        outputs = range(3 if operator == "LSTM" else 2)
        for i, option in enumerate(options[operator]):
            yield Case(operator, str(i), inputs, outputs=outputs, hidden_size=4, direction="bidirectional", **option)
        one_way = [inputs[0], inputs[1][:1], inputs[2][:1]]
        yield Case(operator, "reverse", one_way, outputs=outputs, hidden_size=4, direction="reverse")


def sampling() -> Iterator[Case]:
    x = floats(2, 3, 9, 11)
    for mode, edge, corners in product(("nearest", "linear", "cubic"), ("zeros", "border", "reflection"), (0, 1)):
        inputs = [x, floats(2, 4, 5, 2, scale=3)]
        yield Case(
            "GridSample", f"{mode}_{edge}_{corners}", inputs, fed=2, mode=mode, padding_mode=edge, align_corners=corners
        )
    boxes = array([[0, 1, 15, 13], [-4, 3.3, 9, 30], [5, 5, 5.5, 5.2], [40, 40, 50, 50]])
    images = array([0, 1, 1, 0], np.int64)
    bins: dict[str, Any] = {"spatial_scale": 0.5, "output_height": 3, "output_width": 2}
    yield Case("RoiAlign", "first", [x, boxes, images], fed=3, since=10, **bins)
    yield Case("RoiAlign", "adaptive", [x, boxes, images], fed=3, **bins)
    yield Case(
        "MaxRoiPool",
        "",
        [x, np.column_stack([images, boxes]).astype(np.float32)],
        fed=2,
        pooled_shape=[3, 2],
        spatial_scale=0.5,
    )


def algebra() -> Iterator[Case]:
    for length in (1, 64, 97, 400):
        yield Case("DFT", str(length), [floats(2, 90, 2).astype(np.float64), array(length, np.int64)], fed=2)
    yield Case("Det", "", [floats(3, 20, 20)])
    equations: dict[str, tuple[str, list[tuple[int, ...]]]] = {
        "chain": ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        "heads": ("bhqd,bkhd->bqhk", [(2, 3, 4, 5), (2, 6, 3, 5)]),
        "implicit": ("...bA,...Ac", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        "outer": ("iij,k->ik", [(3, 3, 2), (4,)]),
    }
    for variant, (equation, shapes) in equations.items():
        yield Case("Einsum", variant, [floats(*shape) for shape in shapes], fed=3, equation=equation)
    yield Case("Unique", "rows", [integers(2, 30, 3, dtype=np.int64)], outputs=range(4), axis=0, sorted=0)


def text() -> Iterator[Case]:
    words = array(["b", "a", "c", "a", "b", "zz", "a"], object)
    yield Case("Unique", "text", [words], outputs=range(4))
    yield Case("Cast", "from_text", [array(["1.5", "-2e-3", "INF", "-inf", "NaN", "7"], object)], to=1)
    yield Case("Cast", "to_text", [array([0, -7, 2**62], np.int64)], to=8)
    grams: dict[str, Any] = {
        "pool_strings": ["a", "zz", "a", "b", "b", "c"],
        "ngram_counts": [0, 2],
        "ngram_indexes": [3, 0, 1, 2],
    }
    for mode in ("TF", "IDF", "TFIDF"):
        lengths: dict[str, Any] = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 2}
        yield Case("TfIdfVectorizer", mode, [words], mode=mode, weights=floats(4), **grams, **lengths)
