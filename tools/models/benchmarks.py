"""The networks that Onward is timed on, with seeded weights, as `peers/nets.py` of the shared folder defines them."""

import runpy
from functools import partial

import torch

from .case import Network, Recipe, exported
from .samples import shared

NAMES = ["resnet50", "yolov5s", "mobilenet_v2", "vit_b_16", "bert_base"]


def build(name: str, batch: int) -> tuple[torch.nn.Module, torch.Tensor]:
    module, example = runpy.run_path(str(shared("peers/nets.py")), run_name="nets")["build"](name, batch)
    return module, example


def _network(name: str, batch: int, _seeded: bool) -> Network:
    module, example = build(name, batch)
    return Network(module, {"input": {}}, ["output"], [(example,)])


def recipe(name: str, batch: int = 1) -> Recipe:
    label = name if batch == 1 else f"{name}:{batch}"
    return Recipe(label, "benchmarks", exported(partial(_network, name, batch)))


RECIPES = [recipe(name) for name in NAMES]
