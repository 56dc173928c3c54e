"""Prepares the CPU comparison of one exported case: seeded inputs of a shape, and the network as TorchScript."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch

from export_models import find
from models.case import Wrapper


def reshaped(example: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Random floats; or tokens and masks from the example's first row, which has no padding."""
    if example.dtype.kind == "f":
        return np.random.default_rng(0).standard_normal(shape).astype(example.dtype)
    return np.resize(example[np.count_nonzero(example, axis=-1).argmax()], shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="the folder of the case")
    parser.add_argument("out", type=Path, help="the inputs to write; a traced network goes beside them")
    parser.add_argument("--shape", help="of every input, as 8x3x97x131; default: the case's own")
    parser.add_argument("--trace", action="store_true")
    args = parser.parse_args()
    inputs = dict(np.load(args.case / "inputs.npz"))
    if args.shape:
        inputs = {name: reshaped(value, tuple(map(int, args.shape.split("x")))) for name, value in inputs.items()}
    np.savez(args.out, **inputs)
    recipe = find(args.case.name)
    if args.trace and recipe is not None and recipe.network is not None:
        torch.manual_seed(0)
        module = Wrapper(recipe.network(True).module, lambda inner, *tensors: inner(*tensors)).eval()
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced = torch.jit.trace(module, tuple(map(torch.from_numpy, inputs.values())), check_trace=False)
        traced.save(args.out.with_suffix(".pt"))


if __name__ == "__main__":
    main()
