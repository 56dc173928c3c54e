"""Single MXNet operators with the options that the networks do not use, saved and run by MXNet itself."""

from functools import partial
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from retired.case import OPERATOR, Recipe, generator, record, uniform

X = uniform("x", (2, 4, 7, 6))
Y = uniform("y", (2, 4, 7, 6))
M = uniform("m", (5, 6))
POSITIVE = np.abs(M) + 0.1
HALVES = np.arange(-15, 15, dtype=np.float32).reshape(5, 6) / 2
PLACES = np.array([0, 4, -1, 7, 2], np.float32)
REGIONS = np.array([[0, 1, 1, 9, 8], [1, -3, 2.5, 6, 20], [-1, 0, 0, 4, 4], [1, 4, 4, 4.5, 4.5]], np.float32)


def detections() -> np.ndarray:
    random = generator("detections")
    corners = random.uniform(0, 1, (2, 3, 40, 2))
    columns = [random.randint(0, 3, (2, 3, 40, 1)), random.uniform(-0.2, 1, (2, 3, 40, 1)), corners, corners + 0.6]
    return np.concatenate(columns, -1).astype(np.float32)


# An operator, its inputs, and its attributes. Its other inputs become seeded weights.
CASES: list[tuple[str, list[np.ndarray], dict[str, Any]]] = [
    *(
        (name, [M], {})
        for name in [
            "sigmoid",
            "softsign",
            "hard_sigmoid",
            "negative",
            "abs",
            "square",
            "exp",
            "expm1",
            "sin",
            "cos",
            "tan",
        ]
    ),
    *(
        (name, [M], {})
        for name in ["arctan", "tanh", "erf", "shape_array", "size_array", "softmax", "log_softmax", "sort", "argsort"]
    ),
    *((name, [HALVES], {}) for name in ["sign", "floor", "ceil", "trunc", "round", "logical_not"]),
    *((name, [POSITIVE], {}) for name in ["sqrt", "rsqrt", "reciprocal", "log", "log2", "log10", "log1p"]),
    *(
        (f"broadcast_{name}", [HALVES, HALVES[3:4]], {})
        for name in ["mod", "maximum", "equal", "greater_equal", "lesser", "logical_xor"]
    ),
    *(
        (f"_{name}_scalar", [POSITIVE], {"scalar": 0.7})
        for name in ["rminus", "rdiv", "rpower", "power", "mod", "lesser_equal"]
    ),
    *(("Activation", [M], {"act_type": kind}) for kind in ("softrelu", "softsign", "tanh")),
    *(("LeakyReLU", [X], {"act_type": kind}) for kind in ("leaky", "prelu", "elu", "selu", "gelu")),
    *((name, [X], {"axis": (1, -1), "exclude": True}) for name in ("sum", "mean", "max", "min")),
    ("prod", [M], {"axis": 0, "keepdims": True}),
    ("sum", [M], {}),
    ("norm", [X], {"ord": 1, "axis": 2}),
    ("add_n", [X, Y, X], {}),
    ("where", [PLACES, M, POSITIVE], {}),
    ("Cast", [HALVES], {"dtype": "int32"}),
    *(
        ("Reshape", [X], {"shape": shape})
        for shape in [(0, -1), (-3, -2), (0, -4, -1, 2, -2), (-2, 1, 1), (2, -3, 0), (-1, 0, 0)]
    ),
    ("Reshape", [X], {"shape": (-1, 0), "reverse": True}),
    ("Reshape", [X], {"target_shape": (0, 42)}),
    ("reshape_like", [X, Y.reshape(8, 42)], {"lhs_begin": 2, "rhs_begin": -1}),
    ("transpose", [X], {}),
    ("SwapAxis", [X], {"dim1": 1, "dim2": 3}),
    ("squeeze", [X[:1, :, :1]], {}),
    ("SliceChannel", [X], {"num_outputs": 4, "squeeze_axis": True}),
    ("slice", [X], {"begin": (None, 1, -2), "end": (1, None, 0), "step": (None, 2, -2)}),
    ("slice", [M], {"begin": (None,), "end": (None,), "step": (-1,)}),
    ("slice_like", [X, Y[:1, :2, :3, :4]], {}),
    ("Crop", [X], {"num_args": 1, "h_w": (4, 3), "center_crop": True}),
    ("Crop", [X, Y[:, :, :3, :3]], {"num_args": 2, "offset": (1, 2)}),
    ("reverse", [X], {"axis": (0, 2)}),
    ("tile", [M], {"reps": (2, 1, 3)}),
    ("repeat", [M], {"repeats": 2}),
    *(
        ("Pad", [X], {"mode": mode, "pad_width": (0, 0, 0, 0, 1, 2, 3, 0), "constant_value": 2})
        for mode in ("constant", "edge", "reflect")
    ),
    ("broadcast_to", [M[:1]], {"shape": (3, 0)}),
    ("broadcast_axis", [M[:1]], {"axis": 0, "size": 3}),
    ("broadcast_like", [M[:1], X], {"lhs_axes": (0,), "rhs_axes": (2,)}),
    ("depth_to_space", [X], {"block_size": 2}),
    ("space_to_depth", [X[:, :, 1:]], {"block_size": 2}),
    ("_contrib_arange_like", [X], {"axis": 2, "start": 1, "step": 0.5}),
    *(("take", [M, PLACES], {"axis": 1, "mode": mode}) for mode in ("clip", "wrap")),
    ("pick", [M, PLACES], {}),
    ("Embedding", [np.abs(PLACES)], {"input_dim": 8, "output_dim": 3}),
    ("gather_nd", [X, np.array([[0, 1, 1], [3, 0, 2]], np.float32)], {}),
    ("one_hot", [PLACES], {"depth": 5, "on_value": 3, "off_value": -1}),
    ("argmax", [X], {"axis": 1, "keepdims": True}),
    ("argmin", [M], {}),
    ("topk", [X], {"k": 3, "axis": 2, "ret_typ": "both"}),
    ("topk", [M], {"k": 4, "is_ascend": True}),
    ("FullyConnected", [X], {"num_hidden": 3, "flatten": False}),
    ("dot", [X, M], {"transpose_b": True}),
    ("batch_dot", [X[0], Y[0]], {"transpose_a": True}),
    ("linalg_gemm2", [X, Y], {"transpose_b": True, "alpha": 0.5}),
    (
        "Convolution",
        [X],
        {"kernel": (3, 2), "num_filter": 6, "num_group": 2, "dilate": (2, 1), "pad": (1, 0), "stride": (1, 2)},
    ),
    ("Convolution", [X[0]], {"kernel": (3,), "num_filter": 2}),
    (
        "Deconvolution",
        [X],
        {
            "kernel": (3, 4),
            "num_filter": 6,
            "num_group": 2,
            "stride": (2, 3),
            "pad": (1, 1),
            "adj": (1, 2),
            "no_bias": False,
        },
    ),
    ("Deconvolution", [X], {"kernel": (3, 3), "num_filter": 2, "stride": (2, 2), "target_shape": (14, 11)}),
    (
        "_contrib_ModulatedDeformableConvolution",
        [X, uniform("offsets", (2, 8, 6, 5)), Y[:, :, 1:, 1:]],
        {"kernel": (2, 2), "num_filter": 3},
    ),
    *(
        (
            "Pooling",
            [X],
            {
                "pool_type": kind,
                "kernel": (3, 3),
                "stride": (2, 2),
                "pad": (1, 1),
                "pooling_convention": rounding,
                "p_value": 2,
            },
        )
        for kind in ("max", "avg", "sum", "lp")
        for rounding in ("valid", "full")
    ),
    ("Pooling", [X], {"pool_type": "avg", "kernel": (3, 3), "pad": (1, 1), "count_include_pad": False}),
    (
        "Pooling",
        [X],
        {"pool_type": "avg", "kernel": (2, 2), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"},
    ),
    ("Pooling", [X], {"kernel": (2, 2), "layout": "NHWC"}),
    ("Pooling", [X], {"global_pool": True}),
    ("BatchNorm", [X], {}),
    ("BatchNorm", [X], {"axis": -1, "fix_gamma": False}),
    ("InstanceNorm", [X], {}),
    ("LayerNorm", [X], {"axis": 1}),
    *(("L2Normalization", [X], {"mode": mode}) for mode in ("instance", "channel", "spatial")),
    ("LRN", [X], {"nsize": 3, "alpha": 0.5}),
    ("softmax", [X], {"axis": 1, "temperature": 2}),
    ("SoftmaxActivation", [X], {}),
    *(("SoftmaxOutput", [X], options) for options in ({}, {"multi_output": True}, {"preserve_shape": True})),
    ("UpSampling", [X[:, :, :3, :3], Y[:, :, :6]], {"scale": 2, "sample_type": "nearest", "num_args": 2}),
    *(
        ("UpSampling", [X], {"scale": scale, "sample_type": "bilinear", "num_filter": 4, "num_args": 2})
        for scale in (2, 3)
    ),
    ("_contrib_BilinearResize2D", [X], {"height": 10, "width": 4, "align_corners": False}),
    ("_contrib_BilinearResize2D", [X], {"scale_height": 1.5, "scale_width": 2.5}),
    ("_contrib_BilinearResize2D", [X], {"scale_height": 2, "scale_width": 2, "mode": "odd_scale"}),
    ("_contrib_BilinearResize2D", [X, Y[:, :, :3]], {"mode": "like"}),
    *(
        ("_contrib_BilinearResize2D", [X], {"mode": f"to_{kind}_{way}"})
        for kind in ("even", "odd")
        for way in ("up", "down")
    ),
    ("_contrib_AdaptiveAvgPooling2D", [X], {"output_size": (3, 4)}),
    ("ROIPooling", [X, REGIONS], {"pooled_size": (2, 3), "spatial_scale": 0.5}),
    # For a negative image, MXNet's kernel writes its zero to the wrong place.
    *(
        (
            "_contrib_ROIAlign",
            [X, REGIONS[REGIONS[:, 0] >= 0]],
            {"pooled_size": (2, 3), "spatial_scale": 0.5, "aligned": aligned},
        )
        for aligned in (False, True)
    ),
    ("_contrib_box_nms", [detections()], {}),
    ("_contrib_box_nms", [detections()], {"id_index": 0, "topk": 20, "background_id": 1, "out_format": "center"}),
    (
        "_contrib_box_nms",
        [detections()[0, 0] + 1],
        {"id_index": 0, "force_suppress": True, "in_format": "center", "overlap_thresh": 0.7},
    ),
    ("_contrib_box_nms", [detections()], {"valid_thresh": 2}),
    *(
        (
            "_contrib_box_decode",
            [uniform("offsets", (2, 40, 4)), detections()[0, :1, :, 2:]],
            {"std0": 0.1, "std2": 0.5, "clip": 0.3, "format": form},
        )
        for form in ("center", "corner")
    ),
]


def write(operator: str, inputs: list[np.ndarray], attributes: dict[str, Any], folder: Path) -> None:
    given = {f"input{position}": array for position, array in enumerate(inputs)}
    family, name = (mx.sym.contrib, operator[9:]) if operator.startswith("_contrib_") else (mx.sym, operator)
    make = getattr(family, name, None) or getattr(mx.sym._internal, name)
    symbol = make(*map(mx.sym.var, given), name="node", **attributes)
    arguments, _, states = symbol.infer_shape(**{name: array.shape for name, array in given.items()})
    shapes = dict(zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states))
    values = {name: mx.nd.array(given.get(name, uniform(name, shape, 0.6, 0.3))) for name, shape in shapes.items()}
    symbol.save(str(folder / "model.json"))
    weights = {f"arg:{name}": value for name, value in values.items() if name not in given and "label" not in name}
    mx.nd.save(str(folder / "model.params"), weights)
    executor = symbol.bind(mx.cpu(), values, aux_states=values, grad_req="null")
    record(folder, inputs, [output.asnumpy() for output in executor.forward(is_train=False)], OPERATOR)


def recipes() -> list[Recipe]:
    return [Recipe(f"{case[0].lstrip('_')}_{number}", partial(write, *case)) for number, case in enumerate(CASES)]
