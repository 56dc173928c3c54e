"""Writes examples/life: four generations of Conway's Game of Life as a convolutional network, and a glider."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

FOLDER = Path(__file__).resolve().parents[1] / "examples" / "life"
GENERATIONS = 4


def network() -> onnx.ModelProto:
    """A cell lives when itself plus twice its neighbours is 5, 6 or 7: where clip(2 - |sum - 6|, 0, 1) is 1."""
    weights = {"kernel": [[[[2, 2, 2], [2, 1, 2], [2, 2, 2]]]], "bias": [-6], "zero": 0, "one": 1, "two": 2}
    boards = ["before", *(f"generation{number}" for number in range(1, GENERATIONS)), "after"]
    nodes = [helper.make_node("Identity", ["board"], ["before"])]
    for old, new in pairwise(boards):
        nodes += [
            helper.make_node("Conv", [old, "kernel", "bias"], [f"{new}.sum"], pads=[1, 1, 1, 1]),
            helper.make_node("Abs", [f"{new}.sum"], [f"{new}.distance"]),
            helper.make_node("Sub", ["two", f"{new}.distance"], [f"{new}.margin"]),
            helper.make_node("Clip", [f"{new}.margin", "zero", "one"], [new]),
        ]
    board, *outputs = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1, "height", "width"])
        for name in ("board", "before", "after")
    )
    constants = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "life", [board], outputs, constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    glider = np.zeros((6, 6), np.float32)
    glider[1:4, 1:4] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    moved = np.roll(glider, (1, 1), (0, 1))
    data_set = FOLDER / "test_data_set_0"
    data_set.mkdir(parents=True, exist_ok=True)
    model = network()
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, FOLDER / "model.onnx")
    Image.fromarray((255 * glider).astype(np.uint8)).save(FOLDER / "glider.png")
    for name, board in ("input_0", glider), ("output_0", glider), ("output_1", moved):
        onnx.save_tensor(numpy_helper.from_array(board[None, None]), data_set / f"{name}.pb")


if __name__ == "__main__":
    main()
