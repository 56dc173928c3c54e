"""Single Caffe2 operators and short int8 nets, run by Caffe2 itself."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from caffe2.proto import caffe2_pb2
from caffe2.python import core, workspace

from retired.case import OPERATOR, Recipe, generator, record, uniform

workspace.GlobalInit(["caffe2", "--caffe2_log_level=2"])

X = uniform("x", (2, 4, 7, 6))
Y = uniform("y", (2, 4, 7, 6))
M = uniform("m", (5, 6))
POSITIVE = np.abs(M) + 0.1
CHANNELS = [uniform(name, (4,), 1, 0.3) for name in "abcd"]
INFO = np.array([[100, 90, 1.5], [112, 96, 0.8]], np.float32)
ANCHORS = np.array([[-8, -8, 23, 23], [-20, -4, 35, 19], [0, -24, 15, 39], [4, 4, 11, 11]], np.float32)
LAST = {"order": "NHWC"}


def regions(name: str, count: int, reach: float) -> np.ndarray:
    random = generator(name)
    corners = random.uniform(0, reach, (count, 2))
    images = np.arange(count)[:, None] * 2 // count
    return np.hstack([images, corners, corners + random.uniform(0.05, 1, (count, 2)) * reach]).astype(np.float32)


def last(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, 1, -1))


SCORES = uniform("scores", (30, 4), 0.4, 0.3)
BOXES = np.hstack([regions(name, 30, 20)[:, 1:] for name in "abcd"])
FILTER = uniform("filter", (6, 2, 3, 2))
LEVELS = [regions("low", 20, 200), regions("high", 15, 600), uniform("low", (20,)), uniform("high", (15,))]

# An operator, its inputs, its weights, how many outputs it has, and its arguments.
CASES: list[tuple[str, list[np.ndarray], list[np.ndarray], int, dict[str, Any]]] = [
    *(
        (name, [M], [], 1, {})
        for name in [
            "Tanh",
            "Softplus",
            "Softsign",
            "Swish",
            "Exp",
            "Abs",
            "Negative",
            "Sqr",
            "Floor",
            "Ceil",
            "LeakyRelu",
            "Elu",
        ]
    ),
    *(
        (name, [X], [], 1, {})
        for name in ["HardSigmoid", "Shape", "Size", "Flatten", "FlattenToVec", "Transpose", "NCHW2NHWC", "NHWC2NCHW"]
    ),
    *(
        (name, [X], [], 1, {})
        for name in ["Softmax", "Normalize", "ArgMax", "ReduceBackMean", "ReduceBackSum", "StopGradient"]
    ),
    *((name, [POSITIVE], [], 1, {}) for name in ("Log", "Sqrt")),
    *((name, [X, Y], [], 1, {}) for name in ["Sub", "LT", "GE", "EQ", "Max", "Min", "Mean"]),
    *((name, [X], CHANNELS[:1], 1, {"broadcast": 1, "axis": 1}) for name in ("Add", "Mul", "Div")),
    *((f"Reduce{name}", [X], [], 1, {"axes": [1, 3], "keepdims": 0}) for name in ("Sum", "Mean", "Max", "Min")),
    ("Clip", [M], [], 1, {"max": 0.5}),
    ("ReluN", [M], [], 1, {"n": 0.5}),
    ("Scale", [M], [], 1, {"scale": 0.25}),
    ("Pow", [POSITIVE], [], 1, {"exponent": 1.5}),
    ("PRelu", [last(X)], CHANNELS[:1], 1, LAST),
    ("TopK", [M], [], 2, {"k": 3}),
    ("Cast", [M * 5], [], 1, {"to": 2}),
    ("ConstantFill", [M], [], 1, {"value": 2.5, "extra_shape": [2]}),
    ("Reshape", [X], [], 2, {"shape": [0, -1, 3]}),
    ("Reshape", [X], [np.array([-1, 6])], 2, {}),
    ("Squeeze", [X[:1, :, :1]], [], 1, {"dims": [0, 2]}),
    ("ExpandDims", [M], [], 1, {"dims": [0, 3]}),
    ("Concat", [X, Y[:, :, :, :2]], [], 2, LAST),
    ("Concat", [X, Y], [], 2, {"axis": 2, "add_axis": 1}),
    ("Split", [X], [], 2, {}),
    ("Split", [X], [], 2, {"axis": 2, "split": [3, 4]}),
    ("Slice", [M], [], 1, {"starts": [0, -4], "ends": [-1, -2]}),
    ("Tile", [M], [], 1, {"tiles": 2, "axis": 1}),
    ("Gather", [X, np.array([[1, 0], [3, 3]], np.int32)], [], 1, {"axis": 1}),
    ("BatchPermutation", [X, np.array([1, 0], np.int32)], [], 1, {}),
    ("ChannelShuffle", [X[:, :, :, :3].reshape(1, 6, 7, 4)], [], 1, {"group": 2, "kernel": 1}),
    *(
        ("PadImage", [X], [], 1, {"mode": mode, "pads": [1, 2, 0, 3], "value": 2.0, **LAST})
        for mode in ("constant", "edge")
    ),
    ("Conv", [X], [FILTER], 1, {"kernels": [3, 2], "group": 2, "pads": [1, 0, 2, 1], "dilations": [2, 1]}),
    (
        "Conv",
        [last(X)],
        [last(FILTER), M[0]],
        1,
        {"kernel_h": 3, "kernel_w": 2, "group": 2, "stride": 2, "legacy_pad": 2, **LAST},
    ),
    ("Conv", [X[0]], [uniform("filter", (2, 7, 3))], 1, {"kernels": [3]}),
    (
        "ConvTranspose",
        [last(X)],
        [last(FILTER[:4]), M[0, :2]],
        1,
        {"kernels": [3, 2], "stride": 2, "adj": 1, "pad": 1, **LAST},
    ),
    *(
        (kind, [X], [], 1, {"kernel": 3, "stride": 2, "pad": 1, "legacy_pad": rule})
        for kind in ("MaxPool", "AveragePool")
        for rule in (0, 3)
    ),
    ("AveragePool", [X], [], 1, {"kernel": 3, "pad_t": 1, "pad_l": 0, "pad_b": 2, "pad_r": 1, "count_include_pad": 1}),
    *((kind, [X], [], 1, {"global_pooling": 1, **LAST}) for kind in ("MaxPool", "AveragePool")),
    ("FC", [X], [M, M[:, 0]], 1, {"axis": 3}),
    ("FCTransposed", [M], [M.T, M[:, 0]], 1, {}),
    ("MatMul", [M, POSITIVE], [], 1, {"trans_a": 1}),
    ("BatchMatMul", [X, Y], [], 1, {"trans_b": 1}),
    ("SpatialBN", [last(X)], CHANNELS, 1, {"is_test": 1, **LAST}),
    *((name, [X], CHANNELS[:2], 1, {}) for name in ("AffineChannel", "InstanceNorm")),
    ("GroupNorm", [X], CHANNELS[:2], 1, {"group": 2, "is_test": 1}),
    ("LRN", [X], [], 1, {"size": 3, "alpha": 0.5, "beta": 0.75}),
    ("Dropout", [X], [], 1, {"is_test": 1}),
    ("ResizeNearest", [X], [], 1, {"height_scale": 1.5, "width_scale": 2.0, **LAST}),
    ("UpsampleBilinear", [X], [], 1, {"height_scale": 1.5, "width_scale": 2.0}),
    (
        "RoIAlign",
        [last(X), regions("a", 5, 9)],
        [],
        1,
        {"pooled_h": 2, "pooled_w": 3, "spatial_scale": 0.5, "aligned": 1, **LAST},
    ),
    ("RoIPool", [X, regions("a", 5, 9)], [], 1, {"pooled_h": 2, "pooled_w": 3, "spatial_scale": 0.5, "is_test": 1}),
    *(
        (
            "GenerateProposals",
            [X, uniform("deltas", (2, 16, 7, 6), 0, 0.4), INFO],
            [ANCHORS],
            2,
            {"pre_nms_topN": 100, "post_nms_topN": most, "nms_thresh": 0.4, "legacy_plus_one": plus},
        )
        for most, plus in ((12, 1), (300, 0))
    ),
    *(
        (
            "BBoxTransform",
            [regions("a", 9, 70), uniform("deltas", (9, 12)), INFO],
            [],
            2,
            {"weights": [4.0, 3.0, 2.0, 0.3], "apply_scale": scale, "legacy_plus_one": scale},
        )
        for scale in (0, 1)
    ),
    ("BoxWithNMSLimit", [SCORES, BOXES, np.array([12, 18], np.float32)], [], 4, {"detections_per_im": 9}),
    (
        "BoxWithNMSLimit",
        [SCORES, BOXES[:, :4]],
        [],
        3,
        {"detections_per_im": 0, "cls_agnostic_bbox_reg": 1, "output_classes_include_bg_cls": 0},
    ),
    ("BoxWithNMSLimit", [SCORES, BOXES], [], 3, {"score_thresh": 2.0}),
    ("CollectAndDistributeFpnRpnProposals", LEVELS, [], 6, {"rpn_max_level": 3, "rpn_post_nms_topN": 28}),
    ("CollectRpnProposals", LEVELS, [], 1, {"rpn_max_level": 3}),
    ("DistributeFpnProposals", LEVELS[:1], [], 5, {}),
]

SAME = {"Y_scale": 1 / 64, "Y_zero_point": 120}
OTHER = {"Y_scale": 0.07, "Y_zero_point": 100}
UNIT = {"Y_scale": 1 / 256, "Y_zero_point": 0}

# An operator, its inputs, the shape of its weights, and its arguments. Its inputs and its output are converted.
INT8_CASES: list[tuple[str, list[np.ndarray], Sequence[int], dict[str, Any]]] = [
    *(
        (name, [last(X)], (6, 3, 3, 2), {"kernel": 3, "pad": 1, "group": 2, **LAST, **OTHER})
        for name in ("Conv", "ConvRelu")
    ),
    ("ConvTranspose", [last(X)], (4, 2, 2, 4), {"kernel": 2, "stride": 2, **LAST, **OTHER}),
    ("FC", [M], (3, 6), OTHER),
    *((name, [X, Y], (), OTHER) for name in ("Add", "SumRelu")),
    *((name, [X], (), SAME) for name in ("Relu", "Flatten")),
    *((name, [M], (), UNIT) for name in ("Sigmoid", "Softmax")),
    ("LeakyRelu", [X], (), {"alpha": 0.2, **OTHER}),
    *(
        (name, [X], (), {"kernel": 3, "stride": 2, "pad": 1, **LAST, **SAME})
        for name in ("MaxPool", "MaxPoolRelu", "AveragePool")
    ),
    ("AveragePoolRelu", [X], (), {"global_pooling": 1, **LAST, **SAME}),
    ("Concat", [X, Y], (), SAME),
    ("Concat", [X, Y], (), LAST | SAME),
    ("ChannelShuffle", [X], (), {"group": 2, "kernel": 1, **LAST, **SAME}),
    ("Transpose", [X], (), {"axes": [0, 3, 1, 2], **SAME}),
    ("Slice", [M], (), {"starts": [1, 0], "ends": [3, -1], **SAME}),
    ("ResizeNearest", [X], (), {"height_scale": 2.0, "width_scale": 2.0, **SAME}),
    (
        "RoIAlign",
        [last(X), regions("a", 5, 9)],
        (),
        {"pooled_h": 2, "pooled_w": 2, "spatial_scale": 0.5, "sampling_ratio": 2, **LAST, **SAME},
    ),
]


def run(folder: Path, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Runs a case's two files."""
    workspace.ResetWorkspace()
    predict = caffe2_pb2.NetDef.FromString((folder / "model.pb").read_bytes())
    workspace.RunNetOnce((folder / "model_init.pb").read_bytes())
    for name, array in inputs.items():
        workspace.FeedBlob(name, np.ascontiguousarray(array))
    workspace.RunNetOnce(predict)
    return [np.asarray(workspace.FetchBlob(name)) for name in predict.external_output]


def save(
    folder: Path, fills: list[Any], operators: list[Any], inputs: dict[str, np.ndarray], limits: dict[str, float]
) -> None:
    """Like Caffe2's exporter for phones, this fills the first input with a dummy."""
    dummy = core.CreateOperator("ConstantFill", [], ["input0"], shape=[1])
    (folder / "model_init.pb").write_bytes(caffe2_pb2.NetDef(op=[*fills, dummy]).SerializeToString())
    net = caffe2_pb2.NetDef(
        name="case",
        op=operators,
        external_input=[*inputs, *(fill.output[0] for fill in fills)],
        external_output=operators[-1].output,
    )
    (folder / "model.pb").write_bytes(net.SerializeToString())
    record(folder, list(inputs.values()), run(folder, inputs), limits)


def write(
    kind: str,
    inputs: list[np.ndarray],
    weights: list[np.ndarray],
    outputs: int,
    arguments: dict[str, Any],
    folder: Path,
) -> None:
    given = {f"input{i}": array for i, array in enumerate(inputs)}
    fills = [
        core.CreateOperator(
            "GivenTensorFill" if array.dtype == np.float32 else "GivenTensorInt64Fill",
            [],
            [f"weight{i}"],
            shape=array.shape,
            values=array.ravel().tolist(),
        )
        for i, array in enumerate(weights)
    ]
    operands = [*given, *(fill.output[0] for fill in fills)]
    save(
        folder,
        fills,
        [core.CreateOperator(kind, operands, [f"output{i}" for i in range(outputs)], **arguments)],
        given,
        OPERATOR,
    )


def write_int8(
    kind: str, inputs: list[np.ndarray], shape: Sequence[int], arguments: dict[str, Any], folder: Path
) -> None:
    given = {f"input{i}": array for i, array in enumerate(inputs)}
    coded = list(given)[: 1 if kind == "RoIAlign" else None]
    operators = [core.CreateOperator("Int8Quantize", [name], [name + "q"], **SAME) for name in coded]
    fills = []
    if shape:
        codes = generator(kind).randint(0, 256, shape).astype(np.uint8).tobytes()
        bias = generator(kind).randint(-9000, 9000, shape[0]).tolist()
        fills = [
            core.CreateOperator(
                "Int8GivenTensorFill", [], ["w"], shape=shape, values=codes, Y_scale=1 / 128, Y_zero_point=130
            ),
            core.CreateOperator(
                "Int8GivenIntTensorFill", [], ["b"], shape=shape[:1], values=bias, Y_scale=1 / 8192, Y_zero_point=0
            ),
        ]
    operands = [name + "q" * (name in coded) for name in given] + [fill.output[0] for fill in fills]
    operators.append(core.CreateOperator("Int8" + kind, operands, ["result"], **arguments))
    operators.append(core.CreateOperator("Int8Dequantize", ["result"], ["output"]))
    # Caffe2's kernels approximate a change of scale in fixed point, and may land on the next code.
    exact = kind.startswith(("Relu", "Flatten", "Max", "Concat", "Channel", "Transpose", "Slice", "Resize"))
    save(folder, fills, operators, given, OPERATOR if exact else {"rtol": 0, "atol": arguments["Y_scale"] * 1.01})


def recipes() -> list[Recipe]:
    return [
        *(Recipe(f"{case[0]}_{number}", partial(write, *case)) for number, case in enumerate(CASES)),
        *(Recipe(f"Int8{case[0]}_{number}", partial(write_int8, *case)) for number, case in enumerate(INT8_CASES)),
    ]
