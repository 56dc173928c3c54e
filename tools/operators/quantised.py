"""Quantised operators, with sums long enough that float32 alone would round them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from operators.case import MICROSOFT, Array, Case, array, codes, floats, integers, positives

case = partial(Case, domain=MICROSOFT)


def mapping(scale: float) -> list[Array]:
    return [positives(scale=scale), array(100 + integers(50), np.uint8)]


def tensor(*shape: int, scale: float = 0.05) -> list[Array]:
    return [codes(np.uint8, *shape), *mapping(scale)]


def bright(*shape: int) -> Array:
    return 200 + integers(56, *shape, dtype=np.uint8)


def cases() -> Iterator[Case]:
    yield from exact()
    yield from pointwise()
    yield from products()
    yield from blocks()


def exact() -> Iterator[Case]:
    zero = array(3, np.uint8)
    yield Case("MatMulInteger", "long", [bright(2, 3, 1500), bright(1500, 5), zero, integers(9, 5, dtype=np.uint8)])
    yield Case("ConvInteger", "long", [bright(1, 140, 9, 9), bright(4, 70, 3, 3), zero, zero], group=2, pads=[1] * 4)
    yield Case("ConvInteger", "wide", [bright(1, 64, 28, 28), bright(64, 64, 3, 3), zero, zero], pads=[1] * 4)
    weights = [codes(np.uint8, 6, 4, 3, 3), positives(6, scale=0.01), np.full(6, 128, np.uint8)]
    rest = [*weights, *mapping(0.2), integers(5000, 6)]
    yield Case("QLinearConv", "channels", [*tensor(2, 4, 7, 7), *rest], strides=[2, 1], auto_pad="SAME_UPPER")
    yield case("QLinearConv", "channels_last", [*tensor(2, 7, 7, 4), *rest], channels_last=1)
    yield Case(
        "QLinearMatMul",
        "columns",
        [*tensor(3, 40), codes(np.uint8, 40, 5), positives(5, scale=0.01), codes(np.uint8, 5), *mapping(0.5)],
    )


def pointwise() -> Iterator[Case]:
    yield case("QuantizeLinear", "", [floats(2, 3, scale=9), *mapping(0.05)])
    yield case("DequantizeLinear", "", tensor(2, 3))
    yield case("QLinearAdd", "", [*tensor(2, 3, 4), *tensor(3, 1), *mapping(0.08)])
    yield case("QLinearMul", "", [*tensor(2, 3, 4), *tensor(4), *mapping(0.2)])
    yield case("QLinearSigmoid", "", [*tensor(5, 8), array(1 / 256), array(0, np.uint8)])
    yield case("QLinearLeakyRelu", "", [*tensor(5, 8), *mapping(0.05)], alpha=0.3)
    yield case("QLinearWhere", "", [floats(3, 4) > 0, *tensor(3, 4), *tensor(4), *mapping(0.05)])
    yield case("QLinearConcat", "", [*mapping(0.05), *tensor(2, 3), *tensor(2, 4)], axis=-1, fed=3)
    for opset in (11, 13):
        yield case(
            "QLinearSoftmax", str(opset), [*tensor(2, 3, 4), array(1 / 256), array(0, np.uint8)], axis=1, opset=opset
        )
    for last in (0, 1):
        pool = [*tensor(2, 5, 6, 7), *mapping(0.02)]
        yield case("QLinearGlobalAveragePool", str(last), pool, channels_last=last)
        yield case("QLinearAveragePool", str(last), pool, channels_last=last, kernel_shape=[3, 2], pads=[1, 0, 1, 0])
    yield case("NhwcMaxPool", "", [codes(np.uint8, 2, 5, 6, 3)], kernel_shape=[2, 2], strides=[2, 1])


def products() -> Iterator[Case]:
    weights, scales, zeros = codes(np.uint8, 40, 5), positives(5, scale=0.01), codes(np.uint8, 5)
    a, a_scale, a_zero = tensor(2, 3, 40)
    yield case("DynamicQuantizeMatMul", "", [floats(2, 3, 40), weights, scales, zeros, floats(5)])
    yield case("MatMulIntegerToFloat", "", [a, weights, a_scale, scales, a_zero, zeros, floats(5)])
    yield case("QGemm", "float", [*tensor(40, 3), weights, scales, zeros, integers(5000, 5)], transA=1, alpha=0.5)
    yield case(
        "QGemm", "codes", [*tensor(3, 40), weights.T.copy(), scales, zeros, integers(5000, 5), *mapping(0.5)], transB=1
    )
    for variant, shape in (("tensor", (2,)), ("columns", (2, 12))):
        layers = [codes(np.uint8, 2, 5, 12), codes(np.uint8, 2, 3, 12), floats(2, 24), None, None, None, None]
        parameters = [positives(*shape, scale=0.01), np.full(shape, 128, np.uint8)] * 2
        yield case(
            "DynamicQuantizeLSTM",
            variant,
            [floats(4, 1, 5), *layers, *parameters],
            outputs=(0, 1, 2),
            hidden_size=3,
            direction="bidirectional",
        )


def blocks() -> Iterator[Case]:
    for bits in (2, 4, 8):
        inputs = [floats(2, 3, 80), codes(np.uint8, 6, 3, 4 * bits), positives(6, 3, scale=2.0**-bits)]
        product = partial(case, "MatMulNBits", K=80, N=6, bits=bits, block_size=32)
        yield product(str(bits), inputs)
        yield product(f"{bits}_zeros", [*inputs, codes(np.uint8, 6 * -(-3 * bits // 8)), None, floats(6)])
        if bits == 4:
            yield product("float_zeros", [*inputs, positives(18, scale=9)])
            yield product("groups", [*inputs, None, integers(3, 80)])
    for bits in (4, 8):
        inputs = [codes(np.uint8, 7, 8 * bits), integers(7, 2, 3, dtype=np.int64), positives(7, 4)]
        gather = partial(case, "GatherBlockQuantized", bits=bits, block_size=16, fed=2)
        yield gather(str(bits), inputs)
        yield gather(f"{bits}_zeros", [*inputs, codes(np.uint8, 7, bits // 2)])
