"""A TorchScript detector with torchvision's calling convention, whose masks of 28 by 28 cover their boxes."""

import json
from pathlib import Path

import torch
from PIL import Image
from torchvision.models.detection.roi_heads import paste_masks_in_image

from .case import Results, record


class Wedges(torch.nn.Module):
    def forward(self, images: list[torch.Tensor]) -> list[dict[str, torch.Tensor]]:
        height, width = float(images[0].shape[1]), float(images[0].shape[2])
        boxes = torch.tensor([[0.1, 0.2, 0.6, 0.9], [0.5, 0.05, 0.95, 0.7]]) * torch.tensor([width, height] * 2)
        steps = torch.arange(28.0)
        wedge = (steps[None] - 2).minimum(24 - steps[:, None]).minimum(2 * steps[:, None] - steps[None] - 3).sigmoid()
        masks = torch.stack([wedge, wedge.t()])[:, None]
        return [{"boxes": boxes, "labels": torch.tensor([3, 1]), "scores": torch.tensor([0.9, 0.8]), "masks": masks}]


def _pasted(photo: Image.Image) -> Results:
    found = Wedges()([torch.zeros(3, photo.height, photo.width)])[0]
    masks = paste_masks_in_image(found["masks"], found["boxes"], (photo.height, photo.width))
    return torch.column_stack([found["boxes"], found["scores"], found["labels"]]), masks[:, 0] > 0.5


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.jit.save(torch.jit.script(Wedges()), folder / "model.pt")
    (folder / "preprocessor_config.json").write_text(json.dumps({"do_resize": False}))
    record(folder, _pasted)
