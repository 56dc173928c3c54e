"""Writes cases for MXNet, Caffe2 and Torch7 files. Run it in the environment of retired/environment.yml."""

import argparse
import importlib
import os
import re
import shutil
import time
from pathlib import Path

from retired.case import write_weights

GROUPS = ["mxnet_operators", "mxnet_networks", "caffe2_operators", "caffe2_networks", "torch7_layers"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out the cases that take long")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose names match")
    parser.add_argument("--weights", action="store_true", help="only restore the seeded weights, with NumPy alone")
    options = parser.parse_args()
    if options.weights:
        for seeded in options.out.rglob("seeded.json"):
            write_weights(seeded.parent)
        return
    # MXNet's own kernels take every option, which those of MKL-DNN do not.
    os.environ["MXNET_MKLDNN_ENABLED"] = "0"
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
    os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
    os.environ["MXNET_SUBGRAPH_VERBOSE"] = "0"
    for group in options.groups:
        start = time.monotonic()
        recipes = importlib.import_module(f"retired.{group}").recipes()
        wanted = [one for one in recipes if (one.quick or not options.quick) and re.search(options.only, one.name)]
        for recipe in wanted:
            folder = options.out / group / recipe.name
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            recipe.write(folder)
        print(f"{group}: {len(wanted)} cases in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
