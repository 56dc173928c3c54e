"""Writes values as Torch7's `torch.save` does."""

import struct
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Encoding = Literal["binary", "narrow", "ascii"]


@dataclass(eq=False)
class Object:
    kind: str
    fields: dict[Any, Any]


class Keyed(dict[Any, Any]):
    """A table that is compared by identity, and so may be a key."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


class Writer:
    """A list is a table, a tuple a LongStorage, and bytes a function. Float tensors are written as Cuda's."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.out = bytearray()
        self.seen: dict[int, tuple[int, Any]] = {}

    def numbers(self, code: str, *values: float) -> None:
        if self.encoding != "ascii":
            self.out += struct.pack(
                f"<{len(values)}{'i' if (code, self.encoding) == ('q', 'narrow') else code}", *values
            )
        elif values:
            self.out += " ".join(f"{value:.17g}" for value in values).encode() + b"\n"

    def text(self, data: bytes) -> None:
        self.numbers("i", len(data))
        self.out += data + (b"\n" if self.encoding == "ascii" and data else b"")

    def begin(self, tag: int, value: Any, kind: str = "") -> bool:
        """Writes a reference, and says whether its body has to follow."""
        fresh = id(value) not in self.seen
        self.numbers("i", tag)
        self.numbers("i", self.seen.setdefault(id(value), (len(self.seen) + 1, value))[0])
        if fresh and kind:
            self.text(b"V 1")
            self.text(kind.encode())
        return fresh

    def write(self, value: Any) -> None:
        if isinstance(value, (bool, int, float)):
            self.numbers("i", 5 if isinstance(value, bool) else 1)
            self.numbers("i" if isinstance(value, bool) else "d", value)
        elif isinstance(value, str):
            self.numbers("i", 2)
            self.text(value.encode())
        elif isinstance(value, bytes):
            if self.begin(8, value):
                self.text(value)
                self.write([])
        elif isinstance(value, tuple):
            if self.begin(4, value, "torch.LongStorage"):
                self.numbers("q", len(value))
                self.numbers("q", *value)
        elif isinstance(value, np.ndarray):
            self.tensor(value)
        elif isinstance(value, Object):
            if self.begin(4, value, value.kind):
                self.write(value.fields)
        elif self.begin(3, value):
            entries = value if isinstance(value, dict) else dict(enumerate(value, 1))
            self.numbers("i", len(entries))
            for key, item in reversed(entries.items()):
                self.write(key)
                self.write(item)

    def tensor(self, view: np.ndarray) -> None:
        """Views of one array share its storage."""
        storage = view if view.base is None else view.base
        family, code = ("torch.Cuda", "f") if view.dtype == np.float32 else ("torch.Double", "d")
        self.begin(4, object(), family + "Tensor")
        self.numbers("i", view.ndim)
        self.numbers("q", *view.shape)
        self.numbers("q", *(stride // view.itemsize for stride in view.strides))
        self.numbers("q", (view.ctypes.data - storage.ctypes.data) // view.itemsize + 1)
        if self.begin(4, storage, family + "Storage"):
            self.numbers("q", storage.size)
            self.numbers(code, *storage.ravel().tolist())


def serialise(value: Any, encoding: Encoding) -> bytes:
    writer = Writer(encoding)
    writer.write(value)
    return bytes(writer.out)
