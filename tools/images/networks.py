"""Real networks on the photographs, from file to answer in Python."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from models.case import onnx_runtime

from .case import Results, record


def _hub(folder: Path, repository: str, kind: str) -> tuple[Any, Any]:
    """Copies the hub's files to the case, and returns the processor and the network that they describe."""
    import huggingface_hub
    import transformers

    for name in "config.json", "preprocessor_config.json":
        shutil.copyfile(huggingface_hub.hf_hub_download(repository, name), folder / name)
    processor = transformers.AutoImageProcessor.from_pretrained(repository, backend="pil")
    return processor, getattr(transformers, kind).from_pretrained(repository).eval()


def detr(folder: Path) -> None:
    processor, network = _hub(folder, "facebook/detr-resnet-50", "DetrForObjectDetection")

    def run(photo: Image.Image) -> Results:
        outputs = network(**processor(photo, return_tensors="pt"))
        found = processor.post_process_object_detection(outputs, target_sizes=[photo.size[::-1]])[0]
        boxes = found["boxes"].clamp(torch.zeros(4), torch.tensor(photo.size * 2))
        return torch.column_stack([boxes, found["scores"], found["labels"]])[(-found["scores"]).argsort()], None

    record(folder, run)


def resnet50(folder: Path) -> None:
    processor, network = _hub(folder, "microsoft/resnet-50", "ResNetForImageClassification")
    # The exported graph normalises for itself.
    config = folder / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_normalize": False}))

    def run(photo: Image.Image) -> Results:
        return torch.column_stack(
            tuple(network(**processor(photo, return_tensors="pt")).logits[0].softmax(0).topk(5))
        ), None

    record(folder, run)


def mask_rcnn(folder: Path) -> None:
    (folder / "preprocessor_config.json").write_text(json.dumps({"do_resize": False}))
    network = onnx_runtime(folder / "model.onnx")

    def run(photo: Image.Image) -> Results:
        boxes, labels, scores, masks = network(np.asarray(photo, np.float32).transpose(2, 0, 1) / 255)
        return np.column_stack([boxes, scores, labels])[:10], masks[:10, 0] > 0.5

    record(folder, run, ["astronaut.png"])


def deeplab(folder: Path) -> None:
    from torchvision.ops import masks_to_boxes

    config = {"size": {"height": 192, "width": 256}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    network = onnx_runtime(folder / "model.onnx")

    def run(photo: Image.Image) -> Results:
        pixels = np.asarray(photo.resize((256, 192), Image.Resampling.BILINEAR), np.float32).transpose(2, 0, 1)
        logits = torch.from_numpy(network((pixels[None] / 255 - 0.5) / 0.25)[0])
        classes = torch.nn.functional.interpolate(logits, photo.size[::-1], mode="bilinear")[0].argmax(0)
        present = classes.unique()
        masks = classes == present[:, None, None]
        boxes = masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1])
        return torch.column_stack([boxes, torch.ones(len(present)), present]), masks

    record(folder, run, ["chelsea.png", "rocket.jpg"])


@torch.no_grad()
def write(parent: Path, models: Path) -> None:
    exports = {
        "detr_torchscript": detr,
        "resnet50_trained": resnet50,
        "mask_rcnn": mask_rcnn,
        "deeplabv3_mobilenet_v3_large": deeplab,
    }
    for export, case in exports.items():
        model, folder = models / export / "model.onnx", parent / case.__name__
        if not model.exists():
            print(f"{case.__name__}: left out, since {model} is missing")
            continue
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").unlink(missing_ok=True)
        (folder / "model.onnx").symlink_to(model)
        case(folder)
