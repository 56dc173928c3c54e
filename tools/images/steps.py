"""Each step on noise of random sizes. A file's name is the step and its arguments."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

Step = Callable[[Any], Any]
OPENCV = {"NEAREST": cv2.INTER_NEAREST, "LINEAR": cv2.INTER_LINEAR, "CUBIC": cv2.INTER_CUBIC, "AREA": cv2.INTER_AREA}
PILLOW = {"NEAREST": "NEAREST", "LINEAR": "BILINEAR", "CUBIC": "BICUBIC", "AREA": "BOX"}
COLOURS = {"GREY": cv2.COLOR_RGB2GRAY, "BGR": cv2.COLOR_RGB2BGR, "RGBA": cv2.COLOR_RGB2RGBA}


def letterbox(image: Any, width: int, height: int) -> Any:
    scale = min(width / image.shape[1], height / image.shape[0])
    inner = cv2.resize(image, (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))))
    across, down = width - inner.shape[1], height - inner.shape[0]
    margins = down // 2, down - down // 2, across // 2, across - across // 2
    return cv2.copyMakeBorder(inner, *margins, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def _pillow(image: Any, size: tuple[int, int], name: str) -> Any:
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling[name]))


def _shorter(image: Any) -> Any:
    from torchvision.transforms.functional import resize

    return np.asarray(resize(Image.fromarray(image), 40))


def _steps(rng: np.random.Generator) -> Iterator[tuple[str, Step]]:
    for size in (48, 36), (int(rng.integers(1, 150)), int(rng.integers(1, 150))):
        for name, flag in OPENCV.items():
            yield f"resize OPENCV_{name} {size[0]} {size[1]}", partial(cv2.resize, dsize=size, interpolation=flag)
            yield f"resize PILLOW_{name} {size[0]} {size[1]}", partial(_pillow, size=size, name=PILLOW[name])
    for name, code in COLOURS.items():
        yield f"colour {name}", partial(cv2.cvtColor, code=code)
    yield "letterbox 96 64", partial(letterbox, width=96, height=64)
    yield "shorter 40", _shorter
    yield "crop 1 2 4 3", lambda image: image[2:5, 1:5]
    yield "pad 1 2 3 4", lambda image: cv2.copyMakeBorder(image, 2, 4, 1, 3, cv2.BORDER_CONSTANT, value=(114,) * 3)
    yield "flipHorizontally", partial(cv2.flip, flipCode=1)
    yield "flipVertically", partial(cv2.flip, flipCode=0)
    matrix = np.array([[0.83, 0.41, -7.3], [-0.37, 1.12, 20.6]])
    warp = partial(cv2.warpAffine, M=matrix, dsize=(90, 70), borderValue=(114, 114, 114))
    yield f"warp 90 70 {' '.join(map(str, matrix.ravel()))}", warp


def _save(file: Path, step: Step, images: list[Any]) -> None:
    arrays: dict[str, Any] = {}
    for number, image in enumerate(images):
        arrays |= {f"input{number}": np.atleast_3d(image), f"expected{number}": np.atleast_3d(step(image))}
    np.savez(file.with_name(file.name + ".npz"), **arrays)


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    noise = partial(rng.integers, 0, 256, dtype=np.uint8)
    for name, step in _steps(rng):
        # Simple ratios put positions exactly on the borders between pixels.
        sizes = [(36, 48), (72, 96), (54, 72), (18, 24), (120, 160), (30, 100), *rng.integers(5, 200, (10, 2))]
        sizes += [(1, 1), (1, 70)] if name.startswith(("resize", "letterbox")) else []
        _save(folder / name, step, [noise((*size, 3)) for size in sizes])
    for source, target in (500, 480), (480, 500):
        nearest = partial(cv2.resize, dsize=(target, 2), interpolation=cv2.INTER_NEAREST)
        _save(folder / f"resize OPENCV_NEAREST {target} 2", nearest, [noise((2, source, 3))])
    frames = [noise((3 * rows, 2 * columns)) for rows, columns in rng.integers(1, 60, (6, 2))]
    _save(folder / "nv12", partial(cv2.cvtColor, code=cv2.COLOR_YUV2RGB_NV12), frames)
