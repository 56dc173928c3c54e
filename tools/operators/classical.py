"""The ai.onnx.ml domain."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from operators.case import ML, RANDOM, Case, array, floats, integers, positives

case: Callable[..., Case] = partial(Case, domain=ML)

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
WORDS = array([["a", "zebra", "b"], ["c", "", "a"]], object)


def cases() -> Iterator[Case]:
    yield from features()
    yield from dictionaries()
    yield from linear()
    yield from trees()


def features() -> Iterator[Case]:
    numbers = integers(5, 2, 3, dtype=np.int64)
    holes = array([[1, np.nan, 3], [np.nan, -0.0, 2]])
    yield case("ArrayFeatureExtractor", "vector", [floats(5), array([4, 0], np.int64)])
    yield case("ArrayFeatureExtractor", "text", [WORDS, array([[2], [0]], np.int64)], fed=2)
    yield case("Binarizer", "", [floats(3, 4)], threshold=0.25)
    for variant, x in (("text", WORDS), ("numbers", numbers)):
        yield case("CategoryMapper", variant, [x], cats_strings=["c", "a"], cats_int64s=[3, 1], default_int64=9)
        yield case("LabelEncoder", f"first_{variant}", [x], since=1, classes_strings=["c", "a", "b"])
    yield case("LabelEncoder", "nan", [holes], since=4, keys_floats=[3, np.nan, 0.0], values_int64s=[7, 8, 9])
    yield case("LabelEncoder", "to_text", [numbers], keys_int64s=[4, 0, 2], values_strings=["x", "y", "z"])
    yield case("FeatureVectorizer", "", [floats(2, 3), floats(2, 2)], fed=2, inputdimensions=[2, 4])
    yield case("Imputer", "nan", [holes], imputed_value_floats=[7.0, 8.0, 9.0], replaced_value_float=np.nan)
    yield case("Imputer", "integers", [numbers], imputed_value_int64s=[-1], replaced_value_int64=int(numbers[0, 0]))
    for norm in ("MAX", "L1", "L2"):
        yield case("Normalizer", norm, [np.vstack([floats(4, 5), np.zeros((1, 5), np.float32)])], norm=norm)
    yield case("OneHotEncoder", "text", [WORDS], cats_strings=["b", "a", "c"])
    yield case("OneHotEncoder", "numbers", [numbers.astype(np.float32)], cats_int64s=[3, 0, 1])
    yield case("Scaler", "", [numbers], offset=floats(3), scale=floats(3))


def dictionaries() -> Iterator[Case]:
    yield case("ZipMap", "text", [floats(2, 3)], classlabels_strings=["a", "b", "c"])
    yield case("ZipMap", "numbers", [floats(2, 2)], classlabels_int64s=[1, 5])
    yield case("DictVectorizer", "", [{"b": 2.5, "a": 1.0}], string_vocabulary=["a", "z", "b"])
    yield case("CastMap", "dense", [{4: 2.5, 1: -1.5}], cast_to="TO_INT64")
    yield case("CastMap", "sparse", [{3: 2.5, 1: -1.5}], map_form="SPARSE", max_map=5)


def linear() -> Iterator[Case]:
    x = floats(20, 4)
    both = (0, 1)
    yield case("LinearRegressor", "", [x], coefficients=floats(8), intercepts=floats(2), targets=2)
    for transform in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"):
        model = {"coefficients": floats(12), "intercepts": floats(3), "post_transform": transform}
        yield case("LinearClassifier", transform, [x], outputs=both, classlabels_strings=["a", "b", "c"], **model)
    for kernel in ("LINEAR", "POLY", "RBF", "SIGMOID"):
        machine = {"kernel_type": kernel, "kernel_params": [0.5, 0.25, 3.0], "support_vectors": floats(7 * 4)}
        yield case("SVMRegressor", kernel, [x], n_supports=7, coefficients=floats(7), rho=floats(1), **machine)
        for counts in ([3, 4], [2, 1, 3, 1]):
            classes = len(counts)
            contests = classes * (classes - 1) // 2
            classifier = machine | {
                "vectors_per_class": counts,
                "coefficients": floats(7 * (classes - 1)),
                "rho": floats(contests, scale=0.2),
                "classlabels_ints": list(range(10, 10 + classes)),
            }
            yield case("SVMClassifier", f"{kernel}_{classes}", [x], outputs=both, **classifier)
            sigmoids = {"prob_a": -positives(contests, scale=3), "prob_b": floats(contests)}
            yield case("SVMClassifier", f"{kernel}_{classes}_chances", [x], outputs=both, **classifier, **sigmoids)
    yield case(
        "SVMRegressor", "one_class", [x], coefficients=floats(4), rho=floats(1), one_class=1, kernel_params=[0.0] * 3
    )


def forest(prefix: str, targets: int, low: float, count: int = 5) -> dict[str, Any]:
    """Full trees of depth 3 whose leaves vote for every target."""
    nodes = [(tree, node) for tree in range(count) for node in range(15)]
    votes = [(tree, node, target) for tree, node in nodes if node >= 7 for target in range(targets)]
    return {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_featureids": integers(4, len(nodes)).tolist(),
        "nodes_values": integers(4, len(nodes), dtype=np.float32),
        "nodes_modes": [MODES[RANDOM.integers(len(MODES))] if node < 7 else "LEAF" for _, node in nodes],
        "nodes_missing_value_tracks_true": integers(2, len(nodes)).tolist(),
        "nodes_truenodeids": [2 * node + 1 if node < 7 else 0 for _, node in nodes],
        "nodes_falsenodeids": [2 * node + 2 if node < 7 else 0 for _, node in nodes],
        f"{prefix}_treeids": [vote[0] for vote in votes],
        f"{prefix}_nodeids": [vote[1] for vote in votes],
        f"{prefix}_ids": [vote[2] for vote in votes],
        f"{prefix}_weights": RANDOM.uniform(low, 1 / count, len(votes)).tolist(),
    }


def trees() -> Iterator[Case]:
    x = integers(4, 60, 4, dtype=np.float32)
    x[RANDOM.random(x.shape) < 0.1] = np.nan
    for aggregate in ("SUM", "AVERAGE", "MIN", "MAX"):
        model = forest("target", 2, -1) | {"aggregate_function": aggregate, "base_values": floats(2)}
        yield case("TreeEnsembleRegressor", aggregate, [x], n_targets=2, **model)
    yield case("TreeEnsembleRegressor", "doubles", [x.astype(np.float64)], n_targets=1, **forest("target", 1, -1))
    classifiers = {
        "classes": forest("class", 3, -1) | {"post_transform": "SOFTMAX", "base_values": floats(3)},
        "binary_boosted": forest("class", 1, -0.2) | {"post_transform": "LOGISTIC", "base_values": [0.05]},
    }
    for variant, model in classifiers.items():
        labels = ["a", "b", "c"] if variant == "classes" else ["no", "yes"]
        yield case("TreeEnsembleClassifier", variant, [x], outputs=(0, 1), classlabels_strings=labels, **model)
    # ONNX Runtime 1.26 gives the first class a negative probability here.
    binary = forest("class", 1, 0) | {"classlabels_int64s": [0, 1]}
    yield case(
        "TreeEnsembleClassifier", "binary_forest", [np.nan_to_num(x)], outputs=(0, 1), by_reference=True, **binary
    )
