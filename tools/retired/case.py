"""Writes cases in the layout that `onward verify` takes. This needs only NumPy."""

import json
import os
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SHARED = Path(os.environ.get("ONWARD_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "models"
ONNX_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "float16": 10, "float64": 11}
NETWORK = {"relative_l2": 1e-4}
OPERATOR = {"rtol": 1e-4, "atol": 1e-5}
DETECTIONS = 80


@dataclass
class Recipe:
    name: str
    write: Callable[[Path], None]
    quick: bool = True


def generator(name: str) -> np.random.RandomState:
    """NumPy keeps this generator's stream the same in every release."""
    return np.random.RandomState(zlib.crc32(name.encode()))


def uniform(name: str, shape: Sequence[int], mean: float = 0, deviation: float = 1) -> np.ndarray:
    reach = deviation * 3**0.5
    return np.asarray(generator(name).uniform(mean - reach, mean + reach, tuple(shape)), dtype=np.float32)


def image(name: str, height: int, width: int) -> np.ndarray:
    """Patches of colour under noise, 1x3xHxW, so that places differ at every scale."""
    patches = uniform(name, (1, 3, height // 16 + 1, width // 16 + 1)).repeat(16, 2).repeat(16, 3)
    return np.asarray(patches[:, :, :height, :width] + uniform(name + " noise", (1, 3, height, width), 0, 0.5))


def is_decisive(scores: np.ndarray) -> bool:
    """Whether there are detections, with scores so far apart that rounding cannot change their order."""
    found = np.sort(scores[scores > 0])
    return len(found) >= 10 and bool((np.diff(found) > 3e-5 * found[1:]).all())


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def tensor_proto(array: np.ndarray) -> bytes:
    sizes = b"".join(b"\x08" + varint(size) for size in array.shape)
    return sizes + b"\x10" + varint(ONNX_TYPES[array.dtype.name]) + b"\x4a" + varint(array.nbytes) + array.tobytes()


def record(folder: Path, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray], limits: dict[str, float]) -> None:
    """Adds a data set to a case."""
    data_set = folder / f"test_data_set_{len(list(folder.glob('test_data_set_*')))}"
    data_set.mkdir()
    for role, arrays in ("input", inputs), ("output", outputs):
        for position, array in enumerate(arrays):
            (data_set / f"{role}_{position}.pb").write_bytes(tensor_proto(np.asarray(array)))
    (folder / "data.json").write_text(json.dumps(limits))


@dataclass
class Seeded:
    """Weights that are drawn from their names. `stored` holds the few that are not."""

    drawn: dict[str, tuple[Sequence[int], float, float]]
    """The shape, mean and deviation of each."""
    stored: dict[str, np.ndarray]

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: uniform(name, *how) for name, how in self.drawn.items()} | self.stored

    def scale(self, name: str, factor: float) -> None:
        shape, mean, deviation = self.drawn[name]
        self.drawn[name] = shape, mean, deviation * factor

    def thin_out(self, weight: str, bias: str, logits: np.ndarray, threshold: float) -> None:
        """Spreads an R-CNN's classes evenly, and raises the background until only a few boxes pass a threshold."""
        products, repeats = np.unique(logits - uniform(bias, *self.drawn.pop(bias)), axis=0, return_counts=True)
        factor = 0.7 / float((products - products.mean(0)).std())
        self.scale(weight, factor)
        shifts = -products.mean(0) * factor
        # Regions outside the image have equal scores, whose order no framework defines, so they must not pass.
        shifts[1:] -= 20 * (products * factor + shifts > 0.7)[repeats > 1, 1:].any(0)
        odds = np.exp(products * factor + shifts)
        needed = np.sort(((odds[:, 1:] / threshold - odds[:, 1:].sum(1, keepdims=True)) / odds[:, :1]).ravel())
        shifts[0] += np.log(needed[-DETECTIONS - 1 : -DETECTIONS + 1].mean())
        self.stored[bias] = shifts

    def save(self, folder: Path) -> None:
        (folder / "seeded.json").write_text(json.dumps(self.drawn))
        arrays: dict[str, Any] = self.stored
        np.savez_compressed(folder / "stored.npz", **arrays)
        write_weights(folder)


def write_weights(folder: Path) -> None:
    """Makes a case's weights from its `seeded.json` and `stored.npz`, which are small enough to copy elsewhere."""
    arrays = Seeded(json.loads((folder / "seeded.json").read_text()), dict(np.load(folder / "stored.npz"))).arrays()
    if (folder / "model.json").exists():
        (folder / "model.params").write_bytes(mxnet_arrays(arrays))
    else:
        (folder / "model_init.pb").write_bytes(b"".join(field(2, fill(*item)) for item in arrays.items()))


def mxnet_arrays(arrays: dict[str, np.ndarray]) -> bytes:
    parts = [struct.pack("<3Q", 0x112, 0, len(arrays))]
    for array in arrays.values():
        parts += [
            struct.pack(f"<Iii{array.ndim}q3i", 0xF993FAC9, 0, array.ndim, *array.shape, 1, 0, 0),
            array.tobytes(),
        ]
    parts.append(struct.pack("<Q", len(arrays)))
    return b"".join(parts + [struct.pack("<Q", len(name)) + name.encode() for name in arrays])


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def fill(name: str, array: np.ndarray) -> bytes:
    """Caffe2's operator that creates a weight, with its numbers packed."""
    shape = field(1, b"shape") + field(6, b"".join(map(varint, array.shape)))
    values = field(1, b"values") + field(5, array.tobytes())
    return field(2, name.encode()) + field(4, b"GivenTensorFill") + field(5, shape) + field(5, values)
