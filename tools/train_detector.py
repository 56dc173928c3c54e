"""Trains the example detector on drawn scenes, and writes it with a scene that it has not seen.

The network is a small YOLO: each cell of a grid gives one box and a score for each shape. Its output has YOLOv8's
layout, and its metadata the keys that Ultralytics writes.
"""

import argparse
import math
import random
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import nn
from torchvision.ops import complete_box_iou_loss

LABELS = ["circle", "square", "triangle", "star"]
SIZE = 160
STRIDE = 8
LETTERBOX_GREY = (114, 114, 114)
Colour = tuple[int, int, int]
Shape = tuple[int, float, float, float, float]
"""The label's number, then left, top, right and bottom."""


def colour(rng: random.Random, low: int, high: int) -> Colour:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)


def outline(label: str, x: float, y: float, radius: float, turn: float) -> list[tuple[float, float]]:
    corners = {"circle": 48, "square": 4, "triangle": 3, "star": 10}[label]
    reaches = [radius * (0.45 if label == "star" and i % 2 else 1) for i in range(corners)]
    angles = [turn + math.tau * i / corners for i in range(corners)]
    return [(x + reach * math.cos(a), y + reach * math.sin(a)) for reach, a in zip(reaches, angles, strict=True)]


def scene(rng: random.Random, width: int, height: int, count: int) -> tuple[Image.Image, list[Shape]]:
    """Up to `count` shapes on a gradient, among lines that are not to be found."""
    light = rng.random() < 0.6
    back, front = ((170, 255), (0, 190)) if light else ((0, 80), (90, 255))
    ends = [Image.new("RGB", (width, height), colour(rng, *back)) for _ in range(2)]
    image = Image.composite(ends[0], ends[1], Image.linear_gradient("L").resize((width, height)))
    pen = ImageDraw.Draw(image)
    for _ in range(rng.randint(0, 4)):
        line = [(rng.uniform(0, width), rng.uniform(0, height)) for _ in range(2)]
        pen.line(line, colour(rng, 60, 220), max(1, width // 200))
    placed: list[tuple[float, float, float]] = []
    shapes: list[Shape] = []
    for _ in range(4 * count):
        radius = max(width, height) * rng.uniform(0.055, 0.13)
        x, y = rng.uniform(radius, width - radius), rng.uniform(radius, height - radius)
        if len(shapes) < count and all(math.dist((x, y), (a, b)) > radius + r for a, b, r in placed):
            label = rng.randrange(len(LABELS))
            points = outline(LABELS[label], x, y, radius, rng.uniform(0, math.tau))
            pen.polygon(points, colour(rng, *front))
            xs, ys = zip(*points, strict=True)
            placed.append((x, y, radius))
            shapes.append((label, min(xs), min(ys), max(xs), max(ys)))
    return image, shapes


def centres() -> torch.Tensor:
    """The x and y of each cell, as [2, cells]."""
    steps = (torch.arange(SIZE // STRIDE) + 0.5) * STRIDE
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)


def sample(rng: random.Random) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """A letterboxed scene, and for each cell the scores and corners that it should give."""
    height = rng.randint(SIZE // 2, SIZE)
    top = (SIZE - height) // 2
    drawn, shapes = scene(rng, 2 * SIZE, 2 * height, rng.randint(2, 9))
    image = Image.new("RGB", (SIZE, SIZE), LETTERBOX_GREY)
    image.paste(drawn.resize((SIZE, height), rng.choice([Image.Resampling.NEAREST, Image.Resampling.BOX])), (0, top))
    cells = centres()
    scores, corners = torch.zeros(len(LABELS), cells.shape[1]), torch.zeros(4, cells.shape[1])
    for label, *box in shapes:
        target = torch.tensor(box)[:, None] / 2 + torch.tensor([[0], [top], [0], [top]])
        near = ((cells - (target[:2] + target[2:]) / 2).abs() < STRIDE).all(0)
        scores[label, near] = 1
        corners[:, near] = target
    return torch.from_numpy(np.array(image)).permute(2, 0, 1), scores, corners


class Detector(nn.Module):
    cells: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in (3, 8, 2), (8, 24, 2), (24, 40, 2), (40, 40, 1), (40, 40, 1), (40, 40, 1):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(40, 4 + len(LABELS), 1))
        self.register_buffer("cells", centres())

    def raw(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Corners and logits. The offsets start training from boxes of a typical size, and few of them."""
        maps = self.layers(images).flatten(2)
        reach = (maps[:, :4] + 1.5) * STRIDE
        return torch.cat([self.cells - reach[:, :2], self.cells + reach[:, 2:]], 1), maps[:, 4:] - 4

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        corners, logits = self.raw(images)
        low, high = corners[:, :2], corners[:, 2:]
        return torch.cat([(low + high) / 2, high - low, logits.sigmoid()], 1)


def train(steps: int) -> Detector:
    rng = random.Random(0)
    torch.manual_seed(0)
    images, scores, corners = map(torch.stack, zip(*(sample(rng) for _ in range(2000)), strict=True))
    network = Detector()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.012, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        batch = torch.randint(len(images), (8,))
        pixels = images[batch][:, torch.randperm(3)].contiguous(memory_format=torch.channels_last) / 255
        found, logits = network.raw(pixels)
        near = scores[batch].amax(1) > 0
        loss = nn.functional.binary_cross_entropy_with_logits(logits, scores[batch], reduction="sum") / near.sum()
        loss += 3 * complete_box_iou_loss(found.mT[near], corners[batch].mT[near], "mean")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % 200 == 0 or step == steps - 1:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "examples" / "shapes")
    parser.add_argument("--steps", type=int, default=3000)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    file = args.out / "detector.onnx"
    names: dict[str, Any] = {"input_names": ["images"], "output_names": ["output0"]}
    axes = {"images": {0: "batch"}, "output0": {0: "batch"}}
    example = (torch.zeros(2, 3, SIZE, SIZE),)
    torch.onnx.export(train(args.steps), example, file, dynamo=False, opset_version=17, dynamic_axes=axes, **names)
    model = onnx.load(file)
    metadata = {"task": "detect", "imgsz": str([SIZE, SIZE]), "names": str(dict(enumerate(LABELS)))}
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, file)
    image, shapes = scene(random.Random(3), 1600, 1000, 8)
    image.resize((800, 500), Image.Resampling.LANCZOS).save(args.out / "scene.jpg", quality=90)
    for label, *box in shapes:
        print(LABELS[label], [round(side / 2) for side in box])


if __name__ == "__main__":
    main()
