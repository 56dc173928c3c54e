"""Exports real networks as cases for `onward verify`, with their source framework's outputs.

A case is made again only when the recipes or the libraries have changed.
"""

import argparse
import hashlib
import importlib.metadata
import json
import logging
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch

from models import architectures, benchmarks, mask_rcnn, pretrained, recurrent
from models.case import Recipe, onnx_runtime_error
from models.samples import ROOT

RECIPES = {
    recipe.name: recipe
    for part in (pretrained, mask_rcnn, benchmarks, architectures, recurrent)
    for recipe in part.RECIPES
}
DEFAULT_FOLDER = ROOT / "build" / "models"


def fingerprint() -> str:
    sources = [file.read_text() for file in sorted((ROOT / "tools" / "models").glob("*.py"))]
    versions = [importlib.metadata.version(name) for name in ("torch", "torchvision", "transformers", "timm", "onnx")]
    return hashlib.sha256(repr(sources + versions).encode()).hexdigest()[:16]


def ensure(recipe: Recipe, parent: Path, seeded: bool = False) -> Path:
    """Returns the folder of a case, which is whole and up to date."""
    folder = parent / recipe.name
    weights = "trained" if recipe.trained and not seeded else "seeded"
    stated = {"relative_l2": recipe.relative_l2, "weights": weights, "fingerprint": fingerprint()}
    if (folder / "data.json").exists() and stated.items() <= json.loads((folder / "data.json").read_text()).items():
        return folder
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch, warnings.catch_warnings(action="ignore"):
        draft = Path(scratch, recipe.name)
        draft.mkdir()
        recipe.write(draft, seeded)
        error = onnx_runtime_error(draft)
        if not error <= recipe.relative_l2:
            raise RuntimeError(f"the export is not faithful: ONNX Runtime's relative L2 error on it is {error:.1e}")
        (draft / "data.json").write_text(json.dumps(stated | {"onnx_runtime_error": error}, indent=2) + "\n")
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    return folder


def prepare_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    logging.disable(logging.WARNING)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def find(name: str) -> Recipe | None:
    network, _, batch = name.partition(":")
    if network in benchmarks.NAMES + benchmarks.UNSEEN and batch.isdecimal() and int(batch) > 0:
        return benchmarks.recipe(network, int(batch))
    return RECIPES.get(name)


def attempt(parent: Path, seeded: bool, debug: bool, name: str) -> bool:
    recipe = find(name)
    assert recipe is not None
    start = time.perf_counter()
    try:
        facts = json.loads((ensure(recipe, parent, seeded) / "data.json").read_text())
    except Exception as error:
        print(f"{name}: FAILED: {traceback.format_exc() if debug else repr(error)[:300]}", flush=True)
        return False
    seconds = time.perf_counter() - start
    print(
        f"{name}: {facts['weights']} weights, ONNX Runtime's error {facts['onnx_runtime_error']:.1e}, {seconds:.0f} s",
        flush=True,
    )
    return True


def main() -> int:
    groups = {recipe.group: [n for n, r in RECIPES.items() if r.group == recipe.group] for recipe in RECIPES.values()}
    listing = "; ".join(f"{group} ({', '.join(names)})" for group, names in groups.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Groups and cases: {listing}")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="cases, groups, or a benchmark network as NAME:BATCH; default: all"
    )
    parser.add_argument("--out", type=Path, default=DEFAULT_FOLDER, help="default: build/models")
    parser.add_argument("--seeded", action="store_true", help="download nothing: use seeded weights for trained ones")
    parser.add_argument("--jobs", type=int, default=torch.get_num_threads(), help="cores to use; default: all")
    parser.add_argument("--debug", action="store_true", help="show the whole error of a failed export")
    args = parser.parse_args()
    names = list(dict.fromkeys(name for given in args.names or groups for name in groups.get(given, [given])))
    if unknown := [name for name in names if find(name) is None]:
        parser.error(f"there is no case or group {', '.join(unknown)}; --help lists them")
    spawn = multiprocessing.get_context("spawn")
    workers = max(1, min(args.jobs, len(names)))
    with ProcessPoolExecutor(workers, spawn, prepare_worker, (max(1, args.jobs // workers),)) as pool:
        results = list(pool.map(partial(attempt, args.out, args.seeded, args.debug), names))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
