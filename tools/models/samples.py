"""Real inputs, from the folder `shared` beside the checkout or the one that ONWARD_SHARED names."""

import os
from pathlib import Path

import numpy as np
import torch
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
SENTENCES = [
    "A ginger cat is asleep on the warm bonnet of a parked car.",
    "The rocket rose slowly at first, and within two minutes it was only a bright point above the sea.",
    "Rain is expected tomorrow.",
]


def shared(name: str) -> Path:
    path = Path(os.environ.get("ONWARD_SHARED", ROOT.parent / "shared")) / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; set ONWARD_SHARED to the folder of shared test data")
    return path


def photos(height: int, width: int, *names: str) -> torch.Tensor:
    """A batch of RGB photographs, from 0 to 1."""
    images = [Image.open(shared(f"models/photos/{name}")).convert("RGB") for name in names]
    pixels = np.stack([np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) for image in images])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous() / 255


def normalised(images: torch.Tensor) -> torch.Tensor:
    return (images - IMAGENET_MEAN) / IMAGENET_STD


def speech() -> np.ndarray:
    """A second or so of English at 16 kHz."""
    pcm: np.ndarray = np.load(shared("models/onnx/silero_vad/case.npz"))["pcm"]
    return pcm.astype(np.float32).ravel() / 32768
