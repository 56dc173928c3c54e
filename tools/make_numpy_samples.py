"""Has NumPy write the files that NpyTest reads."""

from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "onward-tests/src/test/resources/numpy"
NUMERIC = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)] + ["float16", "float32", "float64"]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    counting = np.arange(24).reshape(2, 3, 4)
    numbers: dict[str, Any] = {
        f"{name} {order} {endian}": counting.astype(np.dtype(name).newbyteorder(endian), order=order)
        for name in NUMERIC
        for order in ("C", "F")
        for endian in ("little", "big")
    }
    np.savez_compressed(FOLDER / "numbers.npz", **numbers)
    words = np.array([["", "naïve"], ["a b", "\U0001f600"]])
    np.savez(
        FOLDER / "others.npz",
        flags=[True, False, True],
        scalar=np.float32(-1.5),
        empty=np.zeros((2, 0, 3), np.int64),
        words=words,
        swapped_words=words.astype(">U5", order="F"),
        encoded_words=np.char.encode(words, "utf-8"),
    )
    for major in 1, 2, 3:
        with (FOLDER / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, np.array([1, -2, 3], np.int32), (major, 0))
    np.save(FOLDER / "objects.npy", np.array([{}, None]))
    np.save(FOLDER / "complex.npy", np.array([1j]))
    np.save(FOLDER / "records.npy", np.zeros(1, [("a", "i4")]))


if __name__ == "__main__":
    main()
