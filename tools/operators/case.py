"""A model of one node, its seeded inputs, and the folder that they are written to."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]
Input = Array | dict[Any, Any] | None

MICROSOFT = "com.microsoft"
ML = "ai.onnx.ml"

# Sums of random floats cancel, so values near zero need more slack than the suite gives. Integers must be equal.
TOLERANCE = {"rtol": 1e-4, "atol": 2e-5}

RANDOM = np.random.default_rng(0)


def floats(*shape: int, scale: float = 1) -> Array:
    return np.asarray(RANDOM.uniform(-scale, scale, shape), np.float32)


def positives(*shape: int, scale: float = 1) -> Array:
    return np.asarray(RANDOM.uniform(scale / 2, scale, shape), np.float32)


def integers(limit: int, *shape: int, dtype: DTypeLike = np.int32) -> Array:
    return np.asarray(RANDOM.integers(0, limit, shape), dtype)


def codes(dtype: type[np.integer[Any]], *shape: int) -> Array:
    limits = np.iinfo(dtype)
    return np.asarray(RANDOM.integers(limits.min, limits.max + 1, shape), dtype)


def array(values: Any, dtype: DTypeLike = np.float32) -> Array:
    return np.array(values, dtype)


def element_type(value: Any) -> int:
    dtype = np.asarray(value).dtype
    return onnx.TensorProto.STRING if dtype.kind in "UO" else helper.np_dtype_to_tensor_dtype(dtype)


def type_of(value: Any) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(type_of(value[0]))
    if isinstance(value, dict):
        key, item = next(iter(value.items()))
        item = np.float32(item) if isinstance(item, float) else item
        return helper.make_map_type_proto(element_type(key), type_of(np.asarray(item)))
    return helper.make_tensor_type_proto(element_type(value), value.shape)


def encode(value: Any) -> onnx.TensorProto | onnx.SequenceProto | onnx.MapProto:
    if isinstance(value, list):
        return helper.make_sequence("", onnx.SequenceProto.MAP, [encode(item) for item in value])
    if isinstance(value, dict):
        items = [encode(array(item, np.float32 if isinstance(item, float) else object)) for item in value.values()]
        keys = [key.encode() if isinstance(key, str) else key for key in value]
        sequence = helper.make_sequence("", onnx.SequenceProto.TENSOR, items)
        return helper.make_map("", element_type(next(iter(value))), keys, sequence)
    return numpy_helper.from_array(value)


class Case:
    """The first `fed` inputs are fed in the call, and the others are constants of the model. `since` is an opset.

    Where ONNX Runtime is wrong, `by_reference` takes the answers from the reference implementation of ONNX.
    """

    def __init__(
        self,
        operator: str,
        variant: str,
        inputs: Sequence[Input],
        *,
        domain: str = "",
        since: int | None = None,
        outputs: Sequence[int] = (0,),
        fed: int = 1,
        by_reference: bool = False,
        **attributes: Any,
    ) -> None:
        self.name = "_".join(filter(None, [domain.split(".")[-1], operator, variant]))
        named = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
        self.by_reference = by_reference
        self.feeds = {name: value for name, value in named.items() if int(name[1:]) < fed}
        node = helper.make_node(
            operator,
            [f"x{i}" if value is not None else "" for i, value in enumerate(inputs)],
            [f"y{i}" if i in outputs else "" for i in range(max(outputs) + 1)],
            domain=domain,
            **attributes,
        )
        graph = helper.make_graph(
            [node],
            self.name,
            [helper.make_value_info(name, type_of(value)) for name, value in self.feeds.items()],
            [onnx.ValueInfoProto(name=f"y{i}") for i in outputs],
            [
                numpy_helper.from_array(np.asarray(value), name)
                for name, value in named.items()
                if name not in self.feeds
            ],
        )
        versions = {"": 21, MICROSOFT: 1, ML: 3} | ({domain: since} if since else {})
        opsets = [helper.make_opsetid(name, version) for name, version in versions.items()]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def answers(self) -> list[Any]:
        if self.by_reference:
            return list(ReferenceEvaluator(self.model).run(None, self.feeds))
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        # Without this, 8-bit products saturate on processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), options, ["CPUExecutionProvider"])
        return list(session.run(None, self.feeds))

    def write(self, parent: Path) -> None:
        data = parent / self.name / "test_data_set_0"
        data.mkdir(parents=True, exist_ok=True)
        answers = self.answers()
        for output, answer in zip(self.model.graph.output, answers, strict=True):
            output.type.CopyFrom(type_of(answer))
        onnx.save(self.model, data.parent / "model.onnx")
        (data.parent / "data.json").write_text(json.dumps(TOLERANCE))
        for role, values in (("input", list(self.feeds.values())), ("output", answers)):
            for i, value in enumerate(values):
                (data / f"{role}_{i}.pb").write_bytes(encode(value).SerializeToString())
