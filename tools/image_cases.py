"""Writes what OpenCV, Pillow, Ultralytics and transformers give, for the tests of images.

The cases of real networks link to the exports of export_models.py, and are left out where those are missing.
"""

import argparse
from pathlib import Path

from images import networks, scripted, steps, webp, yolo
from models.samples import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "images", help="default: build/images")
    parser.add_argument("--models", type=Path, default=ROOT / "build" / "models", help="default: build/models")
    args = parser.parse_args()
    steps.write(args.out / "steps")
    webp.write(args.out / "webp")
    yolo.write(args.out)
    scripted.write(args.out / "scripted")
    networks.write(args.out, args.models.resolve())


if __name__ == "__main__":
    main()
