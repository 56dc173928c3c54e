"""Image networks of many families from torchvision and timm, with seeded weights."""

from functools import partial

import torch

from .case import Exporter, Network, Recipe, Tensors, Wrapper, relative_l2
from .samples import normalised, photos

# Library, name, whether the image size is free, exporter.
ARCHITECTURES: list[tuple[str, str, bool, Exporter]] = [
    ("torchvision", "squeezenet1_1", True, "dynamo"),
    ("torchvision", "resnet18", True, "dynamo"),
    ("torchvision", "resnext50_32x4d", True, "torchscript"),
    ("torchvision", "densenet121", True, "torchscript"),
    ("torchvision", "inception_v3", True, "torchscript"),
    ("torchvision", "mobilenet_v3_small", True, "torchscript"),
    ("torchvision", "shufflenet_v2_x1_0", True, "torchscript"),
    ("torchvision", "mnasnet1_0", True, "torchscript"),
    ("torchvision", "efficientnet_b0", True, "torchscript"),
    ("torchvision", "regnet_y_400mf", True, "torchscript"),
    ("torchvision", "swin_t", False, "torchscript"),
    ("torchvision", "deeplabv3_mobilenet_v3_large", True, "torchscript"),
    ("timm", "convnextv2_atto", True, "dynamo"),
    ("timm", "deit_tiny_patch16_224", False, "torchscript"),
    ("timm", "mobilevit_xxs", False, "torchscript"),
    ("timm", "poolformer_s12", True, "torchscript"),
    ("timm", "mixer_s32_224", False, "torchscript"),
    ("timm", "ghostnet_100", True, "torchscript"),
    ("timm", "resnest14d", True, "torchscript"),
    ("timm", "xcit_nano_12_p16_224", True, "torchscript"),
]


def _create(library: str, name: str) -> torch.nn.Module:
    module: torch.nn.Module
    if library == "timm":
        import timm

        module = timm.create_model(name)
        return module
    import torchvision

    if name.startswith("deeplab"):
        module = torchvision.models.get_model(name, weights_backbone=None)
        return Wrapper(module, lambda network, images: network(images)["out"])
    options = {"aux_logits": False, "init_weights": False} if name == "inception_v3" else {}
    module = torchvision.models.get_model(name, **options)
    return module


def _fit(norm: torch.nn.Module, inputs: Tensors) -> None:
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.get_buffer("running_mean").copy_(mean)
    # A variance that is fitted to a few images can be near zero, and would blow up rounding errors.
    norm.get_buffer("running_var").copy_(variance + 0.2 * variance.mean())


@torch.no_grad()
def enliven(module: torch.nn.Module, images: torch.Tensor) -> torch.nn.Module:
    """Makes every layer matter: biases and layer scales start at zero, and unfitted batch norms let signals die."""
    for parameter in module.parameters():
        if parameter.abs().max() < 1e-4:
            parameter.normal_(std=0.1)
    norms = [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(_fit) for norm in norms]
    outputs = module.eval()(images)
    for hook in hooks:
        hook.remove()
    if relative_l2(outputs[0].numpy(), outputs[1].numpy()) < 0.02:
        raise RuntimeError("the output hardly depends on the image, so it would hide errors")
    return module


def _network(library: str, name: str, free: bool, _seeded: bool) -> Network:
    fitting = normalised(photos(224, 224, "chelsea.png", "astronaut.png", "rocket.jpg", "camera.png"))
    other = normalised(photos(*((160, 288) if free else (224, 224)), "rocket.jpg"))
    axes = {0: "batch", 2: "height", 3: "width"} if free else {0: "batch"}
    return Network(enliven(_create(library, name), fitting), {"images": axes}, ["output"], [(fitting[:2],), (other,)])


RECIPES = [
    Recipe.of(name, "architectures", partial(_network, library, name, free), exporter)
    for library, name, free, exporter in ARCHITECTURES
]
