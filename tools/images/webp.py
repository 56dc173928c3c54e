"""WebP files of many settings and awkward sizes, with the pixels that Pillow reads from them."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from models.samples import shared


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    photo = Image.open(shared("models/photos/chelsea.png")).convert("RGB")
    # Swapping two primaries makes a profile that would change every pixel, if it were applied.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    expected: dict[str, Any] = {}
    for number in range(60):
        width, height = (
            [(1, 1), (16, 16), (2, 33), (320, 240)][number] if number < 4 else rng.integers(1, 150, 2).tolist()
        )
        noise = Image.fromarray(rng.integers(0, 256, (height // 5 + 1, width // 3 + 1, 3), np.uint8))
        image = (photo if number % 2 else noise).resize((width, height), Image.Resampling.NEAREST)
        if number % 3 == 2:
            image.putalpha(photo.convert("L").resize(image.size))
        elif number % 4 == 0:
            image = image.quantize(2 + number // 3).convert("RGB")
        file = folder / f"{number}.webp"
        image.save(
            file,
            quality=int(rng.integers(0, 101)),
            alpha_quality=100 - number % 4 * 25,
            method=number % 7,
            lossless=number % 5 == 4,
            icc_profile=profile if number % 4 == 1 else b"",
        )
        expected[file.name] = np.asarray(Image.open(file))
    np.savez_compressed(folder / "expected.npz", **expected)
