"""Torch7's layers and containers. Its descendant PyTorch gives the expected values."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional as f

from retired.case import OPERATOR, Recipe, record, uniform
from retired.torch7_files import Encoding, Keyed, Object, serialise

X = uniform("x", (2, 4, 7, 6))
M = uniform("m", (5, 6))
FLAT = uniform("flat", (400,))
FILTER = FLAT[3:75].reshape(3, 4, 3, 2)
BIAS = FLAT[80:83]
DENSE = FLAT[100:118].reshape(6, 3).T
A, B, C, D = uniform("channels", (4, 4), 1, 0.3)
WINDOW = {"kH": 3, "kW": 2, "dH": 2, "dW": 1, "padH": 1, "padW": 0}
SQUARE = {"kH": 3, "kW": 3, "dH": 2, "dW": 2, "padH": 1, "padW": 1}
CONV = {"nOutputPlane": 3, "bias": BIAS, **WINDOW}
MARGINS = {"pad_l": 1, "pad_r": 2, "pad_t": 3, "pad_b": 0}
PLAIN: dict[str, Callable[..., Any]] = {
    "cudnn.ReLU": f.relu,
    "Sigmoid": torch.sigmoid,
    "SoftSign": f.softsign,
    "LogSigmoid": f.logsigmoid,
    "Abs": abs,
    "Square": torch.square,
    "Identity": torch.clone,
}
t = torch.tensor


def nn(kind: str, *modules: Object, **fields: Any) -> Object:
    return Object(
        kind if "." in kind else "nn." + kind,
        {"train": True, **fields, **({"modules": list(modules)} if modules else {})},
    )


def graph(old: bool) -> Object:
    """Gives a * tanh(b) and tanh(b)."""
    start = Keyed(mapindex=[], **({"data": []} if old else {}))
    parts = [Keyed(mapindex=[start], **({} if old else {"selectindex": i})) for i in (1, 2)]
    start["mapindex"] = parts if old else []
    tanh = Keyed(module=nn("Tanh"), mapindex=Keyed({1: parts[1], parts[1]: 1}))
    product = Keyed(module=nn("CMulTable"), mapindex=[parts[0], tanh])
    nodes = [
        Object("nngraph.Node", {"data": data})
        for data in (start, *parts, tanh, product, Keyed(mapindex=[product, tanh]))
    ]
    return nn("gModule", innode=nodes[0], outnode=nodes[-1], forwardnodes=nodes)


def both(join: str, **fields: Any) -> Object:
    return nn("Sequential", nn("ConcatTable", nn("Tanh"), nn("Exp")), nn(join, **fields))


# A network, its inputs for each data set, and what it computes.
CASES: list[tuple[Object, list[Any], Callable[..., Any]]] = [
    *((nn(name), [M], function) for name, function in PLAIN.items()),
    (nn("Sequential", nn("Exp"), nn("Sqrt"), nn("Power", pow=3), nn("Log")), [M], lambda x: x * 1.5),
    (
        nn("Sequential", nn("MulConstant", constant_scalar=5), nn("AddConstant", constant_scalar=1), nn("ReLU6")),
        [M],
        lambda x: f.relu6(x * 5 + 1),
    ),
    (nn("Threshold", threshold=0.2, val=3), [M], lambda x: f.threshold(x, 0.2, 3)),
    (nn("LeakyReLU", negval=0.2), [M], lambda x: f.leaky_relu(x, 0.2)),
    (nn("RReLU", lower=0.1, upper=0.4), [M], lambda x: f.rrelu(x, 0.1, 0.4)),
    (nn("PReLU", weight=A), [X], lambda x: f.prelu(x, t(A))),
    (nn("HardTanh", min_val=-0.5, max_val=1), [M], lambda x: x.clamp(-0.5, 1)),
    (nn("SoftPlus", beta=2), [M], lambda x: f.softplus(x, 2)),
    (
        nn("Sequential", nn("Dropout", p=0.3, v2=True), nn("Dropout", p=0.2), nn("SpatialDropout", p=0.5)),
        [X],
        lambda x: x * 0.4,
    ),
    (
        nn("Sequential", nn("CMul", weight=A.reshape(1, 4, 1, 1)), nn("Add", bias=FLAT[:168])),
        [X],
        lambda x: x * t(A).view(4, 1, 1) + t(FLAT[:168]).view(4, 7, 6),
    ),
    *(
        (both(f"C{name}Table"), [M], partial(lambda join, x: join(x.tanh(), x.exp()), join))
        for name, join in {
            "Add": torch.add,
            "Sub": torch.sub,
            "Div": torch.div,
            "Max": torch.max,
            "Min": torch.min,
        }.items()
    ),
    (both("MM", transA=True), [M], lambda x: x.tanh().T @ x.exp()),
    (both("JoinTable", dimension=1, nInputDims=3), [X, X[0]], lambda x: torch.cat([x.tanh(), x.exp()], -3)),
    (nn("Linear", weight=DENSE, bias=BIAS), [M, M[0]], lambda x: f.linear(x, t(DENSE), t(BIAS))),
    (
        nn("Linear", weight=DENSE.astype(np.float64, order="C")),
        [M, M.astype(np.float64)],
        lambda x: x @ t(DENSE).T.to(x.dtype),
    ),
    (nn("LookupTable", weight=M), [np.array([[1, 5], [2, 2]])], lambda x: t(M)[x - 1]),
    (nn("SoftMax"), [X, X[0], M, M[0]], lambda x: x.softmax(1 - x.dim() % 2)),
    (nn("LogSoftMax"), [M], lambda x: x.log_softmax(1)),
    (
        nn("cudnn.SpatialBatchNormalization", running_mean=A, running_var=B, weight=C, bias=D, eps=0.1),
        [X],
        lambda x: f.batch_norm(x, t(A), t(B), t(C), t(D), eps=0.1),
    ),
    (nn("BatchNormalization", running_mean=A, running_std=B, eps=0.1), [M[:, :4]], lambda x: (x - t(A)) * t(B)),
    (
        nn("InstanceNormalization", weight=A, bias=B, eps=1e-5),
        [X],
        lambda x: f.instance_norm(x, weight=t(A), bias=t(B)),
    ),
    (
        nn("SpatialCrossMapLRN", size=3, alpha=0.5, beta=0.75, k=2),
        [X],
        lambda x: f.local_response_norm(x, 3, 0.5, 0.75, 2),
    ),
    (nn("Normalize", p=2, eps=1e-10), [M], f.normalize),
    (nn("Sum", dimension=1, nInputDims=3), [X, X[0]], lambda x: x.sum(-3)),
    (
        nn("Sequential", nn("Mean", dimension=4), nn("Max", dimension=-1), nn("Min", dimension=1)),
        [X],
        lambda x: x.mean(3).amax(2).amin(0),
    ),
    (nn("View", size=(168,)), [X, X[:1], X[0]], lambda x: x.view(-1, 168).squeeze(0)),
    (nn("View", size=(-1,), numInputDims=3), [X, X[:1], X[0]], lambda x: x.flatten(-3)),
    (nn("Reshape", size=(28, 6)), [X, X[:1], X[0]], lambda x: x.flatten(-3, -2)),
    (nn("Transpose", permutations=[[1, 2], [2, 4]]), [X], lambda x: x.transpose(0, 1).transpose(1, 3)),
    (nn("Squeeze"), [X[:1], X[:, :1]], torch.squeeze),
    (
        nn("Sequential", nn("Unsqueeze", pos=2), nn("Replicate", nfeatures=3, dim=1), nn("Squeeze", dim=3)),
        [M],
        lambda x: x.expand(3, 5, 6),
    ),
    (
        nn("Sequential", nn("Select", dimension=2, index=-1), nn("Narrow", dimension=2, index=2, length=-2)),
        [X],
        lambda x: x[:, -1, 1:-1],
    ),
    (nn("Padding", dim=1, pad=-2, nInputDim=3, value=7), [X], lambda x: f.pad(x, [0, 0, 0, 0, 2, 0], value=7)),
    *(
        (nn(f"Spatial{name}Padding", **MARGINS), [X], partial(f.pad, pad=[1, 2, 3, 0], mode=mode))
        for name, mode in {"Zero": "constant", "Reflection": "reflect", "Replication": "replicate"}.items()
    ),
    (nn("ShaveImage", size=2), [X], lambda x: x[:, :, 2:-2, 2:-2]),
    (nn("PixelShuffle", upscaleFactor=2), [X], lambda x: f.pixel_shuffle(x, 2)),
    (
        nn("SpatialDilatedConvolution", weight=FILTER, dilationH=2, dilationW=3, **CONV),
        [X],
        lambda x: f.conv2d(x, t(FILTER), t(BIAS), (2, 1), (1, 0), (2, 3)),
    ),
    (
        nn("SpatialConvolutionMM", weight=FILTER.reshape(3, 24), nOutputPlane=3, kH=3, kW=2, padding=1),
        [X],
        lambda x: f.conv2d(x, t(FILTER), padding=1),
    ),
    (
        nn("cudnn.SpatialConvolution", weight=FILTER[:2, :2], groups=2, nOutputPlane=2, **WINDOW),
        [X],
        lambda x: f.conv2d(x, t(FILTER[:2, :2]), None, (2, 1), (1, 0), groups=2),
    ),
    (
        nn("SpatialFullConvolution", weight=FILTER.reshape(4, 3, 3, 2), adjH=1, **CONV),
        [X],
        lambda x: f.conv_transpose2d(x, t(FILTER).view(4, 3, 3, 2), t(BIAS), (2, 1), (1, 0), (1, 0)),
    ),
    (
        nn("VolumetricConvolution", weight=FILTER.reshape(3, 2, 2, 3, 2), kT=2, **CONV),
        [X],
        lambda x: f.conv3d(x[None], t(FILTER).view(3, 2, 2, 3, 2), t(BIAS), (1, 2, 1), (0, 1, 0))[0],
    ),
    (
        nn(
            "TemporalConvolution", weight=FLAT[:36].reshape(3, 12), bias=BIAS, kW=2, inputFrameSize=6, outputFrameSize=3
        ),
        [M],
        lambda x: f.linear(torch.cat([x[:-1], x[1:]], 1), t(FLAT[:36]).view(3, 12), t(BIAS)),
    ),
    (nn("TemporalMaxPooling", kW=2, dW=1), [M], lambda x: torch.max(x[:-1], x[1:])),
    (nn("SpatialMaxPooling", ceil_mode=True, **SQUARE), [X, X[0]], lambda x: f.max_pool2d(x, 3, 2, 1, ceil_mode=True)),
    *(
        (
            nn("SpatialAveragePooling", ceil_mode=True, count_include_pad=counts, **SQUARE),
            [X],
            partial(f.avg_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True, count_include_pad=counts),
        )
        for counts in (False, True)
    ),
    (
        nn("SpatialSubSampling", weight=A, bias=B, kH=2, kW=2),
        [X],
        lambda x: f.avg_pool2d(x, 2, 1) * 4 * t(A).view(4, 1, 1) + t(B).view(4, 1, 1),
    ),
    (nn("SpatialAdaptiveMaxPooling", H=3, W=4), [X], lambda x: f.adaptive_max_pool2d(x, [3, 4])),
    (nn("SpatialAdaptiveAveragePooling", H=3, W=4), [X[0]], lambda x: f.adaptive_avg_pool2d(x, (3, 4))),
    (nn("SpatialUpSamplingNearest", scale_factor=2), [X], lambda x: f.interpolate(x, scale_factor=2)),
    (
        nn("SpatialUpSamplingBilinear", oheight=9, owidth=4),
        [X],
        lambda x: f.interpolate(x, [9, 4], mode="bilinear", align_corners=True),
    ),
    (
        nn("DataParallelTable", nn("Concat", nn("Tanh"), nn("Identity"), dimension=2), hook=b"\x1bLJ \n"),
        [X],
        lambda x: torch.cat([x.tanh(), x], 1),
    ),
    (
        nn("DepthConcat", nn("SpatialMaxPooling", kH=2, kW=3), nn("Identity"), dimension=2),
        [X],
        lambda x: torch.cat([f.pad(f.max_pool2d(x, (2, 3), 1), [1, 1, 0, 1]), x], 1),
    ),
    (
        nn("Parallel", nn("Tanh"), nn("Abs"), inputDimension=1, outputDimension=2),
        [X],
        lambda x: torch.cat([x[0].tanh(), x[1].abs()], 1),
    ),
    (
        nn("Sequential", nn("ConcatTable", nn("ReLU", inplace=True), nn("Identity")), nn("CAddTable")),
        [M],
        lambda x: 2 * x.relu(),
    ),
    (nn("Sequential", nn("SplitTable", dimension=2), nn("CAddTable")), [X, X[:, :2]], lambda x: x.sum(1)),
    (
        nn(
            "Sequential",
            nn("SplitTable", dimension=1),
            nn("NarrowTable", offset=2, length=2),
            nn("MapTable", nn("Abs")),
        ),
        [M],
        lambda x: (x[1].abs(), x[2].abs()),
    ),
    (
        nn(
            "Sequential",
            nn("ParallelTable", nn("ConcatTable", nn("Abs"), nn("Exp")), nn("Tanh")),
            nn("FlattenTable"),
            nn("ConcatTable", nn("SelectTable", index=-1), nn("SelectTable", index=2)),
        ),
        [(M, X)],
        lambda a, b: (b.tanh(), a.exp()),
    ),
    *((graph(old), [(M, M * 2)], lambda a, b: (a * b.tanh(), b.tanh())) for old in (False, True)),
]


def write(number: int, folder: Path) -> None:
    """The cases take turns in the encodings, and in lying inside a checkpoint."""
    network, data_sets, function = CASES[number]
    encodings: list[Encoding] = ["binary", "ascii", "narrow"]
    saved = {"model": network, "epoch": 3} if number % 2 else network
    (folder / "model.t7").write_bytes(serialise(saved, encodings[number % 3]))
    for data in data_sets:
        inputs = data if isinstance(data, tuple) else (data,)
        result = function(*map(t, inputs))
        record(folder, inputs, [one.numpy() for one in (result if isinstance(result, tuple) else [result])], OPERATOR)


def recipes() -> list[Recipe]:
    return [
        Recipe(f"{case[0].kind.split('.')[1]}_{number}", partial(write, number)) for number, case in enumerate(CASES)
    ]
