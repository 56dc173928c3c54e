"""torchvision's Mask R-CNN with seeded weights, on photographs that give it many, few and no detections.

The network has no biases, so its logits grow with an image's contrast, and contrast sets the number of detections.
"""

from functools import partial

import torch

from .case import Network, Recipe, Wrapper, exported
from .samples import IMAGENET_MEAN, photos

OUTPUTS = ["boxes", "labels", "scores", "masks"]


def _rescale(spread: float, layer: torch.nn.Module, _inputs: object, output: torch.Tensor) -> torch.Tensor:
    factor = spread / output.std()
    layer.get_parameter("weight").mul_(factor)
    return output * factor


def fit(detector: torch.nn.Module, image: torch.Tensor) -> None:
    """Scales each head so that its outputs have the spread of a trained one's."""
    spreads = {
        "rpn.head.cls_logits": 1.0,
        "rpn.head.bbox_pred": 0.2,
        "roi_heads.box_predictor.cls_score": 1.2,
        "roi_heads.box_predictor.bbox_pred": 1.0,
        "roi_heads.mask_predictor.mask_fcn_logits": 2.0,
    }
    hooks = [detector.get_submodule(name).register_forward_hook(partial(_rescale, s)) for name, s in spreads.items()]
    detector([image])
    for hook in hooks:
        hook.remove()


def _with_detections(module: torch.nn.Module, image: torch.Tensor, least: int, most: int) -> torch.Tensor:
    low, high = 0.0, 2.0
    for _ in range(12):
        contrast = (low + high) / 2
        candidate = IMAGENET_MEAN + contrast * (image - IMAGENET_MEAN)
        count = len(module(candidate)[0])
        if least <= count <= most:
            return candidate
        low, high = (contrast, high) if count < least else (low, contrast)
    raise RuntimeError(f"no contrast gives {least} to {most} detections")


@torch.no_grad()
def _network(_seeded: bool) -> Network:
    import torchvision

    detector = torchvision.models.detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, min_size=320, max_size=480, rpn_post_nms_top_n_test=300
    ).eval()
    for name, parameter in detector.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
    # Each size scales exactly. Otherwise the exported resize, which rounds in fp32, can be a pixel short of PyTorch's.
    cat = photos(160, 240, "chelsea.png")[0]
    fit(detector, cat)
    module = Wrapper(detector, lambda network, image: tuple(map(network([image])[0].get, OUTPUTS))).eval()
    many = _with_detections(module, cat, 50, 100)
    few = _with_detections(module, photos(256, 256, "astronaut.png")[0], 2, 10)
    none = _with_detections(module, photos(256, 384, "rocket.jpg")[0], 0, 0)
    return Network(module, {"image": {1: "height", 2: "width"}}, OUTPUTS, [(many,), (few,), (none,), (many,)])


RECIPES = [Recipe("mask_rcnn", "detection", exported(_network))]
