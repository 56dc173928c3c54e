"""Times the way from an image to boxes beside OpenCV with another engine. A ratio above 1 means that Onward is faster.

On a GPU: a 1080p frame in host memory to boxes on the host, with YOLOv5s in fp16, beside TorchScript.
On the CPU: letterboxing and normalising frames of several sizes, and a folder of JPEGs beside ONNX Runtime.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torchvision

from images.steps import letterbox
from models.benchmarks import build
from models.case import Network, export
from models.samples import ROOT, shared
from peers.cpu import median_ms, onnxruntime

SIZE = 640
SCORE, OVERLAP, MOST = 0.25, 0.45, 300
CANDIDATES = 200
FOLDER_SIZE = 40
FRAME_SIZES = (1920, 1080), (1280, 720), (2560, 1440), (1000, 750), (500, 375), (4032, 3024)


class Yolo(torch.nn.Module):
    """The seeded YOLOv5s, made to find about as many candidates in a frame as a trained one does in a busy scene."""

    scale: torch.Tensor
    network: Any

    def __init__(self, images: torch.Tensor) -> None:
        super().__init__()
        self.network = build("yolov5s", 1)[0]
        self.register_buffer("scale", torch.tensor([SIZE, SIZE, 300, 300] + [1.0] * 81))
        # Fits the batch norms to the frame.
        self.network.train()(images)
        logits = self.network.eval()(images)[0].logit(1e-6)
        spread = logits[:, 4].std()
        least = logits[:, 4].topk(CANDIDATES).values[-1] / spread
        heads: Any = self.network.heads
        for head in heads:
            head.weight /= spread
            head.bias /= spread
            head.bias[4::85] += torch.tensor(SCORE).logit() - least
            head.bias[5::85] += 8
            # Candidates of one size and class overlap, as those of one object do.
            head.weight.view(3, 85, -1)[:, [2, 3, *range(5, 85)]] = 0

    def forward(self, images: torch.Tensor) -> Any:
        return self.network(images) * self.scale


def blob(frame: Any) -> Any:
    return cv2.dnn.blobFromImage(letterbox(frame, SIZE, SIZE), 1 / 255, swapRB=True)


def numpy_blob(frame: Any) -> Any:
    planes = letterbox(frame, SIZE, SIZE)[..., ::-1].transpose(2, 0, 1)
    return np.ascontiguousarray(planes)[None].astype(np.float32) / 255


def boxes(rows: torch.Tensor) -> torch.Tensor:
    rows = rows[rows[:, 4] > SCORE].float()
    scores, labels = (rows[:, 5:] * rows[:, 4:5]).max(1)
    corners = torch.cat([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2], 1)
    kept = torchvision.ops.nms(corners + 4 * SIZE * labels[:, None], scores, OVERLAP)[:MOST]
    found = torch.column_stack([corners, scores, labels])[kept].cpu()
    return found[found[:, 4] > SCORE]


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(what: str, peer: float, onward: float) -> None:
    print(f"{what}: {peer:.3f} ms; Onward: {onward:.3f} ms; ratio {peer / onward:.2f}", flush=True)


def check_boxes(detect: list[str], folder: Path, expected: torch.Tensor) -> None:
    """In fp32 both sides find the same. In fp16 each loses or gains a few of the many scores near the limit."""
    results = json.loads(output([*detect, str(folder / "frame.bmp")]))["results"]
    scores = torch.tensor([result["score"] for result in results])
    if scores.shape != expected[:, 4].shape or not torch.allclose(scores, expected[:, 4], atol=0.005):
        sys.exit(f"Onward finds other boxes than Python does: {len(scores)} and {len(expected)}")
    print(f"Boxes in fp32: {len(scores)} on both sides")


def on_gpu(detect: list[str], folder: Path, frame: Any, yolo: Yolo, seconds: float) -> None:
    torch.backends.cudnn.benchmark = True
    example = torch.from_numpy(blob(frame)).cuda().half()
    script = torch.jit.freeze(torch.jit.trace(yolo.cuda().half(), example, check_trace=False))

    def peer() -> torch.Tensor:
        pixels = torch.from_numpy(letterbox(frame, SIZE, SIZE)).cuda()
        return boxes(script(pixels.flip(2).permute(2, 0, 1)[None].contiguous().half() / 255)[0])

    # TorchScript optimises during its first calls.
    counts = [len(peer()) for _ in range(20)]
    options = ["--device", "cuda", "--precision", "fp16", "--time", str(seconds)]
    found = json.loads(output([*detect, str(folder / "frame.bmp"), *options]))
    print(f"{torch.cuda.get_device_name()}; boxes in fp16: {counts[-1]} in Python, {found['results']} in Onward")
    report("OpenCV, TorchScript and torchvision's NMS", median_ms(peer, seconds), found["median_ms"])


def steps_on_cpu(frame: Any, threads: int, seconds: float) -> None:
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    flags = ["--add-modules", "jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"]
    jars = ["-cp", os.environ.get("CLASSPATH", str(ROOT / "onward-cli" / "target" / "lib" / "*"))]
    for width, height in FRAME_SIZES:
        arguments = [str(ROOT / "tools" / "StepsTiming.java"), str(threads), f"{width}x{height}"]
        fresh, reused = map(float, output([str(java), *flags, *jars, *arguments]).split())
        sized = cv2.resize(frame, (width, height))
        peer = min(median_ms(partial(steps, sized), seconds / 4) for steps in (blob, numpy_blob))
        report(f"Letterbox and normalise {width}x{height} by OpenCV", peer, fresh)
        report("  with Onward's array used again", peer, reused)


def folder_on_cpu(detect: list[str], folder: Path, frame: Any, threads: int) -> None:
    """Times from the second result to the last, so that neither side's loading counts."""
    files = [folder / "jpegs" / f"{number:03}.jpg" for number in range(FOLDER_SIZE + 2)]
    files[0].parent.mkdir(exist_ok=True)
    for number, file in enumerate(files):
        cv2.imwrite(str(file), np.roll(frame, 16 * number, 1))
    command = [*detect, str(files[0].parent), "--threads", str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        ours = [time.perf_counter() for _ in process.stdout or []]
    if process.returncode != 0 or len(ours) != len(files):
        sys.exit(f"Onward fails: {shlex.join(command)}")
    network: Any = onnxruntime(str(folder / "yolov5s.onnx"), threads)
    theirs = []
    for file in files:
        boxes(torch.from_numpy(network({"images": blob(cv2.imread(str(file)))})[0][0]))
        theirs.append(time.perf_counter())
    each = [1000 * (times[-1] - times[1]) / FOLDER_SIZE for times in (theirs, ours)]
    report("A 1080p JPEG of a folder by OpenCV and ONNX Runtime", *each)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--onward", type=shlex.split, default=[str(ROOT / "onward")], help="the command that runs it")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="on the CPU; default: all")
    parser.add_argument("--seconds", type=float, default=2, help="for each timing; default: 2")
    args = parser.parse_args()
    folder = ROOT / "build" / "image-timing"
    folder.mkdir(parents=True, exist_ok=True)
    photo: Any = cv2.imread(str(shared("models/photos/rocket.jpg")))
    frame = cv2.resize(photo, (1920, 1080))
    cv2.imwrite(str(folder / "frame.bmp"), frame)
    example = torch.from_numpy(blob(frame))
    yolo = Yolo(example).eval()
    with warnings.catch_warnings(action="ignore"):
        export(Network(yolo, {"images": {}}, ["output0"], [(example,)]), folder / "yolov5s.onnx", "torchscript")
    detect = [*args.onward, "detect", "--json", "--layout", "yolov5", str(folder / "yolov5s.onnx")]
    check_boxes(detect, folder, boxes(yolo(example)[0]))
    if args.device == "cuda":
        on_gpu(detect, folder, frame, yolo, args.seconds)
        return
    cv2.setNumThreads(args.threads)
    torch.set_num_threads(1)
    folder_on_cpu(detect, folder, frame, args.threads)
    steps_on_cpu(frame, args.threads, args.seconds)


if __name__ == "__main__":
    main()
