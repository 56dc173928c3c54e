"""The case of a task: a model with its files, and in expected.npz the results for each photograph."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from models.samples import shared

PHOTOS = ["astronaut.png", "camera.png", "chelsea.png", "rocket.jpg", "text.png"]
Results = tuple[Any, Any]
"""Rows of left, top, right, bottom, score and class, and a mask for each or None. A classifier leaves out the box."""


def record(folder: Path, run: Callable[[Image.Image], Results], photos: list[str] = PHOTOS) -> None:
    arrays: dict[str, Any] = {}
    for name in photos:
        rows, masks = run(Image.open(shared(f"models/photos/{name}")).convert("RGB"))
        arrays[name] = np.asarray(rows, np.float32)
        if masks is not None:
            arrays[f"masks of {name}"] = np.asarray(masks, np.uint8)
    np.savez_compressed(folder / "expected.npz", **arrays)
