"""The networks that Onward is timed on, with seeded weights, as `peers/nets.py` of the shared folder defines them."""

import importlib
import sys
from functools import partial
from types import ModuleType

import torch
import torchvision

from .case import Network, Recipe
from .samples import shared

NAMES = ["resnet50", "yolov5s", "mobilenet_v2", "vit_b_16", "bert_base"]
# No GPU kernel or cost model was fitted to these.
UNSEEN = ["vgg16", "googlenet", "shufflenet_v2_x1_0", "mobilenet_v3_large", "regnet_x_800mf", "vit_b_32"]


def _unseen(name: str) -> torch.nn.Module:
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    module: torch.nn.Module = torchvision.models.get_model(name, **options)
    if name.startswith("vit"):
        torch.nn.init.normal_(module.get_parameter("heads.head.weight"), std=0.02)
    return module


def peers_module(name: str) -> ModuleType:
    """A module of the shared folder's `peers`, whose `nets` then also builds the unseen networks."""
    sys.path.append(str(shared("peers")))
    nets = importlib.import_module("nets")
    nets.NETS.update({unseen: (partial(_unseen, unseen), nets.images(224)) for unseen in UNSEEN})
    return importlib.import_module(name)


def build(name: str, batch: int) -> tuple[torch.nn.Module, torch.Tensor]:
    module, example = peers_module("nets").build(name, batch)
    return module, example


def _network(name: str, batch: int, _seeded: bool) -> Network:
    module, example = build(name, batch)
    return Network(module, {"input": {}}, ["output"], [(example,)])


def recipe(name: str, batch: int | None = None) -> Recipe:
    label = name if batch is None else f"{name}:{batch}"
    return Recipe.of(label, "benchmarks", partial(_network, name, batch or 1))


RECIPES = [recipe(name) for name in NAMES]
