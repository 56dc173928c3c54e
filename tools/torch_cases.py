"""Saves networks and small programs in PyTorch's own formats, as cases for `onward verify`."""

import argparse
import logging
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from models import torch_networks, torch_operators, torch_programs
from models.samples import ROOT
from models.torch_case import TorchRecipe

RECIPES = {recipe.name: recipe for part in (torch_programs, torch_operators, torch_networks) for recipe in part.RECIPES}
QUICK = ["programs", "operators", "mask_rcnn", "half"]


def attempt(recipe: TorchRecipe, parent: Path, seeded: bool) -> bool:
    """Replaces a recipe's folder by a whole new one, or leaves it alone."""
    start = time.perf_counter()
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch, warnings.catch_warnings(action="ignore"):
        try:
            recipe.write(Path(scratch, recipe.name), seeded)
        except Exception:
            print(f"{recipe.name}: FAILED: {traceback.format_exc(limit=-2)}", flush=True)
            return False
        shutil.rmtree(parent / recipe.name, ignore_errors=True)
        Path(scratch, recipe.name).rename(parent / recipe.name)
    print(f"{recipe.name}: {time.perf_counter() - start:.0f} s", flush=True)
    return True


def main() -> int:
    groups = {recipe.group: [n for n, r in RECIPES.items() if r.group == recipe.group] for recipe in RECIPES.values()}
    groups["quick"] = [name for given in QUICK for name in groups.get(given, [given])]
    listing = "; ".join(f"{group} ({', '.join(names)})" for group, names in groups.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Groups and cases: {listing}")
    parser.add_argument("names", nargs="*", metavar="NAME", help="cases or groups; default: all but ultralytics")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "torch", help="default: build/torch")
    parser.add_argument("--seeded", action="store_true", help="download nothing: use seeded weights for trained ones")
    args = parser.parse_args()
    chosen = args.names or [group for group in groups if group != "ultralytics"]
    names = list(dict.fromkeys(name for given in chosen for name in groups.get(given, [given])))
    if unknown := [name for name in names if name not in RECIPES]:
        parser.error(f"there is no case or group {', '.join(unknown)}; --help lists them")
    logging.disable(logging.WARNING)
    results = [attempt(RECIPES[name], args.out, args.seeded) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
