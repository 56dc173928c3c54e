"""Saves a module as one of PyTorch's own files, with PyTorch's outputs, in the layout of `onward verify`."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
import torch

from .case import FP32_ERROR

Form = Literal["traced", "scripted", "frozen", "pt2", "core"]
"""`core` is a .pt2 file that is decomposed to PyTorch's core operators."""


@dataclass
class Subject:
    module: Any
    calls: list[tuple[Any, ...]]
    """The arguments of each call, in order on one module. The first call is traced."""
    free: tuple[tuple[int, ...], ...] = ()
    """The axes of each input that a .pt2 file leaves free."""
    relative_l2: float = FP32_ERROR


@dataclass
class TorchRecipe:
    """Writes the cases of one subject under a folder. `write` also takes whether to use seeded weights."""

    name: str
    group: str
    write: Callable[[Path, bool], None]


def leaves(value: Any) -> Iterator[np.ndarray]:
    """The tensors and numbers of a value, depth first."""
    if isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    elif value is not None:
        yield value.detach().cpu().numpy().copy() if isinstance(value, torch.Tensor) else np.asarray(value)


def record(folder: Path, subject: Subject, run: Callable[..., Any]) -> None:
    for number, arguments in enumerate(subject.calls):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        inputs = [item for a in arguments for item in ([a] if isinstance(a, dict) else leaves(a))]
        for role, values in ("input", inputs), ("output", list(leaves(run(*arguments)))):
            for position, value in enumerate(values):
                if isinstance(value, dict):
                    np.savez(data_set / f"{role}_{position}.npz", **value)
                else:
                    onnx.save_tensor(onnx.numpy_helper.from_array(value), data_set / f"{role}_{position}.pb")
    (folder / "data.json").write_text(json.dumps({"relative_l2": subject.relative_l2}) + "\n")


@torch.no_grad()
def save(folder: Path, subject: Subject, form: Form) -> None:
    """The expected outputs are those of the saved file, as PyTorch loads it again."""
    folder.mkdir(parents=True)
    module, first = subject.module.eval(), subject.calls[0]
    if form in ("pt2", "core"):
        free = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) or None for axes in subject.free)
        shapes: Any = torch.export.ShapesCollection()
        for tensor, axes in zip(first, free, strict=False):
            if axes:
                shapes[tensor] = axes
        program = torch.export.export(module, first, dynamic_shapes=shapes if free else None)
        program.example_inputs = None
        torch.export.save(program.run_decompositions() if form == "core" else program, folder / "model.pt2")
        record(folder, subject, torch.export.load(folder / "model.pt2").module(check_guards=False))
        return
    script: Any = (
        torch.jit.trace(module, first, strict=False, check_trace=False)
        if form == "traced"
        else torch.jit.script(module)
    )
    (torch.jit.freeze(script) if form == "frozen" else script).save(str(folder / "model.pt"))
    with torch.jit._fuser.optimized_execution(False):
        record(folder, subject, torch.jit.load(folder / "model.pt"))


def recipe(name: str, group: str, build: Callable[[bool], Subject], *forms: Form) -> TorchRecipe:
    def write(folder: Path, seeded: bool) -> None:
        torch.manual_seed(0)
        subject = build(seeded)
        for form in forms:
            save(folder / form, subject, form)

    return TorchRecipe(name, group, write)
