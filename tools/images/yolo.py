"""Crowds of overlapping boxes in each of YOLO's layouts, and what the Ultralytics package makes of them."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image

from models.case import Network, export

from .case import Results, record

HEIGHT, WIDTH = 256, 320
CLASSES, BOXES, PROTOTYPES = 7, 6300, 8


class Crowd(torch.nn.Module):
    """Gives fixed predictions, moved by the brightness of the image so that the letterbox matters."""

    def __init__(self, layout: str) -> None:
        super().__init__()
        self.layout = layout
        objects = torch.rand(12, 4) * torch.tensor([WIDTH, 120, 90, 70]) + torch.tensor([0, 68, 30, 30])
        boxes = objects[torch.randint(12, (BOXES,))] + 5 * torch.randn(BOXES, 4)
        likely = torch.rand(BOXES, 1) < (0.01 if layout == "yolov8_masks" else 0.15)
        objectness = torch.rand(BOXES, 1) * torch.where(likely, 1, 0.2)
        scores = torch.rand(BOXES, CLASSES)
        self.rows = {
            "yolov5": torch.cat([boxes, objectness, scores], 1),
            "yolov8": torch.cat([boxes, objectness * scores], 1),
            "yolov8_masks": torch.cat([boxes, objectness * scores, torch.randn(BOXES, PROTOTYPES)], 1),
            "rows": torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:], objectness, (7 * scores[:, :1]).floor()], 1),
        }[layout][: 300 if layout == "rows" else BOXES]
        coarse = torch.randn(1, PROTOTYPES, 6, 8)
        self.prototypes = torch.nn.functional.interpolate(coarse, (HEIGHT // 4, WIDTH // 4), mode="bicubic")

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        brightness = images[:, :1].mean((2, 3), keepdim=True)
        rows = self.rows + 20 * brightness[:, 0] * (torch.arange(self.rows.shape[1]) == 0)
        table = rows.transpose(1, 2) if self.layout.startswith("yolov8") else rows
        return (table, self.prototypes * brightness) if self.layout == "yolov8_masks" else (table,)


def _ultralytics(crowd: Crowd, photo: Image.Image) -> Results:
    from ultralytics.data.augment import LetterBox
    from ultralytics.utils import nms, ops

    pixels: Any = LetterBox((HEIGHT, WIDTH))(image=np.asarray(photo))
    table, *prototypes = crowd(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)
    if crowd.layout == "yolov5":
        # The package reads only YOLOv8's layout, whose scores include the objectness.
        table = torch.cat([table[..., :4], table[..., 4:5] * table[..., 5:]], 2).transpose(1, 2)
    rows = nms.non_max_suppression(table, 0.25, 0.45, nc=CLASSES, max_time_img=60)[0]
    rows = rows[rows[:, 4].argsort(descending=True, stable=True)]
    rows[:, :4] = ops.scale_boxes((HEIGHT, WIDTH), rows[:, :4], (photo.height, photo.width))
    masks = None
    if prototypes:
        masks = ops.process_mask_native(prototypes[0][0], rows[:, 6:], rows[:, :4], (photo.height, photo.width))
    return rows[:, :6], masks


def write(parent: Path) -> None:
    with tempfile.TemporaryDirectory() as settings:
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=settings)
        for layout in "yolov5", "yolov8", "yolov8_masks", "rows":
            torch.manual_seed(0)
            crowd, folder = Crowd(layout), parent / layout
            folder.mkdir(parents=True, exist_ok=True)
            outputs = ["output0", "output1"][: 1 + (layout == "yolov8_masks")]
            network = Network(crowd, {"images": {0: "batch"}}, outputs, [(torch.zeros(2, 3, HEIGHT, WIDTH),)])
            export(network, folder / "model.onnx", "torchscript")
            model = onnx.load(folder / "model.onnx")
            names = {number: f"thing {number}" for number in range(CLASSES)}
            onnx.helper.set_model_props(model, {"stride": "32", "names": str(names)})
            onnx.save(model, folder / "model.onnx")
            record(folder, partial(_ultralytics, crowd))
