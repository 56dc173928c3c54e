"""What ONNX Runtime's optimiser fuses, apart from attention."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from operators.case import MICROSOFT, Case, array, codes, floats, integers

case = partial(Case, domain=MICROSOFT)


def cases() -> Iterator[Case]:
    yield from activations()
    yield from norms()
    yield from products()


def activations() -> Iterator[Case]:
    x = floats(2, 3, 8, scale=4)
    yield case("Gelu", "", [x])
    yield case("BiasGelu", "", [x, floats(8)])
    yield case("FastGelu", "", [x])
    yield case("FastGelu", "bias", [x, floats(8)])
    yield case("QuickGelu", "", [x])


def norms() -> Iterator[Case]:
    x = floats(2, 3, 8)
    yield Case("SimplifiedLayerNormalization", "", [x, floats(8)], epsilon=1e-3)
    yield case(
        "SkipLayerNormalization", "", [x, floats(2, 3, 8), floats(8), floats(8), floats(8)], fed=2, outputs=(0, 3)
    )
    yield case("SkipLayerNormalization", "broadcast", [x, floats(3, 8), floats(8)], epsilon=0.1)
    yield case(
        "SkipSimplifiedLayerNormalization", "", [x, floats(2, 3, 8), floats(8), floats(8)], outputs=(0, 3), epsilon=1e-6
    )
    words, segments, mask = integers(10, 2, 3), integers(2, 2, 3), array([[1, 1, 1], [1, 0, 0]], np.int32)
    shapes = [(10, 8), (6, 8), (2, 8), (8,), (8,)]
    tables = [floats(*shape) for shape in shapes]
    yield case("EmbedLayerNormalization", "", [words, segments, *tables, mask], outputs=(0, 1, 2))
    yield case(
        "EmbedLayerNormalization",
        "positions",
        [words, None, *tables[:2], None, *tables[3:], None, integers(6, 1, 3)],
        outputs=(0, 1),
    )
    quantised = [codes(np.uint8, *shape) for shape in shapes]
    parameters = [array(0.01 + i / 500) for i in range(5)] + [codes(np.uint8) for _ in range(5)]
    yield case("QEmbedLayerNormalization", "", [words, segments, *quantised, mask, *parameters], outputs=(0, 1))


def products() -> Iterator[Case]:
    conv = [floats(2, 4, 6, 6), floats(6, 2, 3, 3), floats(6)]
    for activation, parameters in {
        "Relu": None,
        "Tanh": None,
        "Sigmoid": None,
        "LeakyRelu": [0.2],
        "Clip": [-0.5, 1.0],
        "HardSigmoid": [0.3, 0.4],
    }.items():
        yield case(
            "FusedConv",
            activation,
            conv,
            group=2,
            pads=[1, 0, 1, 0],
            activation=activation,
            activation_params=parameters,
        )
    yield case("FusedConv", "sum", [*conv, floats(2, 6, 4, 4)], group=2, activation="Relu")
    gemm = [floats(3, 5), floats(4, 5), floats(4)]
    yield case("FusedGemm", "LeakyRelu", gemm, transB=1, alpha=0.5, activation="LeakyRelu", activation_alpha=0.3)
    yield case("FusedGemm", "Selu", gemm, transB=1, activation="Selu", activation_alpha=1.5, activation_gamma=1.2)
    yield case("FusedMatMul", "", [floats(2, 5, 3), floats(4, 5)], alpha=0.5, transA=1, transB=1)
    yield case("FusedMatMul", "batch", [floats(3, 2, 6, 5), floats(4, 2, 6, 5)], transBatchA=1, transBatchB=1, transB=1)
