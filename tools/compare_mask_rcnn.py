"""Times torchvision's scripted Mask R-CNN on a GPU: Onward in fp16, beside PyTorch with its defaults.

The weights are seeded, and fitted to give 100 detections in an 800x1088 image. For both engines the image and the
results are on the device.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import torch
import torchvision

from models.mask_rcnn import fit
from models.samples import photos

TOOLS = Path(__file__).resolve().parent


def build(image: torch.Tensor) -> torch.jit.ScriptModule:
    torch.manual_seed(0)
    detector = torchvision.models.detection.maskrcnn_resnet50_fpn(weights_backbone=None).to(image.device)
    for module in detector.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    detector.backbone.train()(detector.transform.normalize(image)[None])
    fit(detector.eval(), image)
    scripted: torch.jit.ScriptModule = torch.jit.script(detector)
    return scripted


def median_ms(detector: torch.jit.ScriptModule, image: torch.Tensor) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        detector([image])
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[5:])


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onward", type=shlex.split, default=[str(TOOLS.parent / "onward")], metavar="COMMAND")
    parser.add_argument("--out", type=Path, default=TOOLS.parent / "build/mask_rcnn", help="where the files are kept")
    parser.add_argument("--export-only", action="store_true")
    args = parser.parse_args()
    image = photos(800, 1088, "chelsea.png")[0].to("cuda" if torch.cuda.is_available() else "cpu")
    detector = build(image)
    args.out.mkdir(parents=True, exist_ok=True)
    detector.save(args.out / "model.pt")
    np.save(args.out / "image.npy", image.cpu().numpy())
    print(f"{len(detector([image])[1][0]['boxes'])} detections")
    if args.export_only:
        return
    command = [*args.onward, "bench", str(args.out / "model.pt"), str(args.out / "image.npy"), "--json"]
    options = ["--device", "cuda", "--precision", "fp16"]
    own = json.loads(subprocess.run([*command, *options], check=True, stdout=subprocess.PIPE).stdout)
    peer = median_ms(detector, image)
    print(f"Onward {own['median_ms']:.2f} ms, PyTorch {peer:.2f} ms, ratio {peer / own['median_ms']:.2f}")


if __name__ == "__main__":
    main()
