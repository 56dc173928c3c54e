"""Writes a network, its inputs and its source framework's outputs in ONNX's test layout."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
import onnxruntime
import torch

Tensors = tuple[torch.Tensor, ...]
Exporter = Literal["torchscript", "dynamo"]
FP32_ERROR = 1e-4


class Wrapper(torch.nn.Module):
    """Gives a network flat tensor inputs and outputs."""

    def __init__(self, network: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.network = network
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.network, *inputs)


@dataclass
class Network:
    module: torch.nn.Module
    inputs: dict[str, dict[int, str]]
    """The free axes of each input."""
    outputs: list[str]
    data_sets: list[Tensors]
    """The first is traced, so none of its free sizes may be 0 or 1."""


@dataclass
class Recipe:
    """How to make one case. `write` takes the folder and whether to use seeded weights in place of trained ones."""

    name: str
    group: str
    write: Callable[[Path, bool], None]
    trained: bool = False
    relative_l2: float = FP32_ERROR
    network: Callable[[bool], Network] | None = None
    """Builds the PyTorch module, where the case can be timed as TorchScript."""

    @staticmethod
    def of(name: str, group: str, build: Callable[[bool], Network], exporter: Exporter = "torchscript") -> "Recipe":
        return Recipe(name, group, exported(build, exporter), network=build)


def exported(build: Callable[[bool], Network], exporter: Exporter = "torchscript") -> Callable[[Path, bool], None]:
    def write(folder: Path, seeded: bool) -> None:
        torch.manual_seed(0)
        network = build(seeded)
        record(folder, network, network.module)
        export(network, folder / "model.onnx", exporter)

    return write


def export(network: Network, file: Path, exporter: Exporter) -> None:
    module = Wrapper(network.module, lambda inner, *inputs: inner(*inputs)).eval()
    options: dict[str, Any] = {"dynamo": False, "opset_version": 17, "dynamic_axes": network.inputs}
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": (tuple(network.inputs.values()),), "verbose": False}
    # The fused attention of PyTorch's own transformer layers has no ONNX form.
    torch.backends.mha.set_fastpath_enabled(False)
    with torch.no_grad():
        torch.onnx.export(
            module,
            network.data_sets[0],
            str(file),
            input_names=list(network.inputs),
            output_names=network.outputs,
            **options,
        )


def record(folder: Path, network: Network, run: Callable[..., Any]) -> None:
    """Writes the data sets with what `run` gives for them, and the first one's inputs again as `inputs.npz`."""
    first: dict[str, Any] = dict(zip(network.inputs, network.data_sets[0], strict=True))
    np.savez(folder / "inputs.npz", **first)
    for number, inputs in enumerate(network.data_sets):
        with torch.no_grad():
            result = run(*inputs)
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        for role, tensors in ("input", inputs), ("output", result if isinstance(result, tuple | list) else [result]):
            for position, tensor in enumerate(tensors):
                onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(tensor)), data_set / f"{role}_{position}.pb")


def read(data_set: Path, role: str) -> list[np.ndarray]:
    files = [data_set / f"{role}_{position}.pb" for position in range(len(list(data_set.glob(f"{role}_*.pb"))))]
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def onnx_runtime(model: Path) -> Callable[..., list[np.ndarray]]:
    """Runs the file's own operators, with no rewriting."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda *inputs: list(session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True))))


def relative_l2(expected: np.ndarray, found: np.ndarray) -> float:
    if expected.shape != found.shape:
        return float("inf")
    error = np.linalg.norm(found.astype(np.float64).ravel() - expected.ravel())
    return float(error and error / np.linalg.norm(expected.astype(np.float64).ravel()))


def onnx_runtime_error(folder: Path) -> float:
    """Shows whether an export is faithful: an exporter may freeze a size or a branch and say nothing."""
    run = onnx_runtime(folder / "model.onnx")
    errors = [
        relative_l2(expected, found)
        for data_set in folder.glob("test_data_set_*")
        for expected, found in zip(read(data_set, "output"), run(*read(data_set, "input")), strict=True)
    ]
    return float(np.max(errors))
