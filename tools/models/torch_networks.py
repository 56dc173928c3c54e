"""Whole networks in PyTorch's own files: torchvision's families and detectors, transformers and YOLOs."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import torch

from . import benchmarks, pretrained
from .architectures import enliven
from .case import Network
from .samples import IMAGENET_MEAN, normalised, photos
from .torch_case import Form, Subject, TorchRecipe, recipe, record

ALL_FORMS: tuple[Form, ...] = ("traced", "scripted", "pt2")
FREE = ((64, 96), (96, 64))
FIXED = ((224, 224), (224, 224))
NO_BACKBONE = {"weights_backbone": None}
PLAIN = {"aux_logits": False, "init_weights": False}

# The smallest member of each family, the image sizes of its two calls, and its options.
FAMILIES: dict[str, tuple[tuple[tuple[int, int], ...], dict[str, Any]]] = {
    "alexnet": (((96, 128), (128, 96)), {}),
    "convnext_tiny": (FREE, {}),
    "densenet121": (FREE, {}),
    "efficientnet_b0": (FREE, {}),
    "efficientnet_v2_s": (FREE, {}),
    "googlenet": (FREE, PLAIN),
    "inception_v3": (((235, 203), (203, 235)), PLAIN),
    "maxvit_t": (FIXED, {}),
    "mnasnet0_5": (FREE, {}),
    "mobilenet_v2": (FREE, {}),
    "mobilenet_v3_small": (FREE, {}),
    "regnet_y_400mf": (FREE, {}),
    "resnet18": (FREE, {}),
    "resnext50_32x4d": (FREE, {}),
    "shufflenet_v2_x0_5": (FREE, {}),
    "squeezenet1_1": (FREE, {}),
    "swin_t": (((64, 96), (64, 96)), {}),
    "swin_v2_t": (((64, 96), (64, 96)), {}),
    "vgg11": (FREE, {}),
    "vit_b_32": (((64, 64), (64, 64)), {"image_size": 64}),
    "wide_resnet50_2": (((160, 192), (192, 160)), {}),
    "deeplabv3_mobilenet_v3_large": (FREE, NO_BACKBONE),
    "fcn_resnet50": (FREE, NO_BACKBONE),
    "lraspp_mobilenet_v3_large": (FREE, NO_BACKBONE),
}


def _family(name: str, _seeded: bool) -> Subject:
    import torchvision

    (first, second), options = FAMILIES[name]
    module = torchvision.models.get_model(name, num_classes=10, **options)
    for layer in module.modules():
        # The default weights of networks without batch norm let the signal fade until only the biases are left.
        if name in ("alexnet", "vgg11") and isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    images = normalised(photos(*first, "chelsea.png", "astronaut.png", "rocket.jpg", "camera.png"))
    hook = module.register_forward_hook(lambda _m, _i, result: result["out"] if isinstance(result, dict) else None)
    enliven(module, images)
    hook.remove()
    calls = [(images[:2].clone(),), (normalised(photos(*second, "rocket.jpg", "camera.png", "text.png")),)]
    return Subject(module, calls, ((0,) if first == second else (0, 2, 3),))


def _backbone(levels: list[int], extra: Any = None) -> Any:
    """A ResNet with one block to a stage, under a narrow feature pyramid."""
    from torchvision.models import resnet
    from torchvision.models.detection.backbone_utils import BackboneWithFPN
    from torchvision.ops import FrozenBatchNorm2d

    body = resnet.ResNet(resnet.BasicBlock, [1, 1, 1, 1], norm_layer=FrozenBatchNorm2d)
    layers = {f"layer{level}": str(position) for position, level in enumerate(levels)}
    return BackboneWithFPN(body, layers, [32 << level for level in levels], 32, extra_blocks=extra)


def _detector(name: str) -> Any:
    from torchvision.models import detection
    from torchvision.ops.feature_pyramid_network import LastLevelP6P7

    sizes = {"min_size": 128, "max_size": 192}
    limits = {"rpn_post_nms_top_n_test": 40, "box_detections_per_img": 12, **sizes}
    if name == "mask_rcnn":
        return detection.MaskRCNN(_backbone([1, 2, 3, 4]), 5, box_score_thresh=0.3, **limits)
    if name == "mask_rcnn_resnet50":
        return detection.maskrcnn_resnet50_fpn(weights_backbone=None, **limits)
    if name == "faster_rcnn":
        return detection.FasterRCNN(_backbone([1, 2, 3, 4]), 5, box_score_thresh=0.3, **limits)
    if name == "keypoint_rcnn":
        head = detection.keypoint_rcnn.KeypointRCNNHeads(32, (32, 512))
        return detection.KeypointRCNN(_backbone([1, 2, 3, 4]), 2, box_score_thresh=0.6, keypoint_head=head, **limits)
    if name == "retinanet":
        backbone = _backbone([2, 3, 4], LastLevelP6P7(32, 32))
        return detection.RetinaNet(backbone, 5, score_thresh=0.8, detections_per_img=12, **sizes)
    return detection.ssd300_vgg16(weights_backbone=None, num_classes=5, score_thresh=0.7, detections_per_img=12)


def _spread(layer: torch.nn.Module, inputs: Any, output: torch.Tensor, spread: float, done: set[Any]) -> torch.Tensor:
    """Gives a head's first outputs the spread of a trained one's, and no class a lead on the average box."""
    if layer in done:
        return output
    done.add(layer)
    weight = layer.get_parameter("weight")
    if isinstance(layer, torch.nn.Linear):
        mean = torch.nn.functional.normalize(inputs[0].mean(0), dim=0)
        weight.sub_(torch.outer(weight @ mean, mean))
    weight.mul_(spread / layer.forward(inputs[0]).std())
    result: torch.Tensor = layer.forward(inputs[0])
    return result


@torch.no_grad()
def _detection(name: str, _seeded: bool) -> Subject:
    """Without biases, an image of the mean colour gives every class one score, which is below the threshold."""
    detector = _detector(name).eval()
    hooks = []
    for path, layer in detector.named_modules():
        if isinstance(getattr(layer, "bias", None), torch.nn.Parameter):
            layer.bias.zero_()
        scores = path.endswith(("cls_logits", "cls_score", "mask_fcn_logits", "kps_score_lowres"))
        if scores or path.endswith(("bbox_pred", "bbox_reg")) or "_head.module_list." in path:
            spread = 1.2 if scores or "classification" in path else 0.3
            hooks.append(layer.register_forward_hook(partial(_spread, spread=spread, done=set())))
    cat, face, rocket = (
        photos(*size)[0] for size in [(90, 130, "chelsea.png"), (101, 97, "astronaut.png"), (70, 150, "rocket.jpg")]
    )
    detector([cat])
    for hook in hooks:
        hook.remove()
    blank = torch.tensor(detector.transform.image_mean).view_as(IMAGENET_MEAN).expand(3, 80, 96).contiguous()
    calls = [[cat], [face], [blank], [rocket, cat], [blank, face]]
    counts = [len(detector([image])[0]["boxes"]) for image in (cat, face, blank)]
    if 0 in counts[:2] or counts[2] != 0:
        raise RuntimeError(f"expected detections in the photographs and none in the blank image, but found {counts}")
    return Subject(detector, [(images,) for images in calls])


def _trained(build: Any, seeded: bool) -> Subject:
    network: Network = build(seeded)
    return Subject(network.module, list(network.data_sets), tuple(tuple(axes) for axes in network.inputs.values()))


def _benchmark(name: str, _seeded: bool) -> Subject:
    module, example = benchmarks.build(name, 1)
    return Subject(module, [(example,)])


def _half_yolo(folder: Path, _seeded: bool) -> None:
    """Traced on the GPU where there is one. The expected outputs are those of the same weights in fp32."""
    module, _ = benchmarks.build("yolov5s", 1)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    image = photos(*((640, 640) if device == "cuda" else (128, 128)), "chelsea.png").half()
    folder.mkdir(parents=True)
    with torch.no_grad():
        traced: Any = torch.jit.trace(module.half().to(device), image.to(device), check_trace=False)
        traced.save(str(folder / "model.pt"))
        exact = module.float().cpu()
        record(folder, Subject(module, [(image,)], relative_l2=2e-2), lambda x: exact(x.float()).half())


def _ultralytics(name: str, folder: Path, _seeded: bool) -> None:
    from ultralytics import YOLO

    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    images = photos(160, 160, "chelsea.png", "astronaut.png", "rocket.jpg", "camera.png")
    hook = model.model.register_forward_hook(lambda _m, _i, result: result[0][:, 4:])
    for layer in model.model.model[-1].cv3:
        layer[-1].bias.data.zero_()
    enliven(model.model, images)
    hook.remove()
    model.model.pt_path = str(folder / f"{name}.pt")
    for form, suffix, options in ("torchscript", "pt", {}), ("onnx", "onnx", {"simplify": False}):
        (folder / form).mkdir(parents=True)
        shutil.move(model.export(format=form, imgsz=160, verbose=False, **options), folder / form / f"model.{suffix}")
        with torch.no_grad():
            record(folder / form, Subject(model, [(images[:1],), (images[1:2],)]), lambda x: model.model(x)[0])


def _quantised(_seeded: bool) -> Subject:
    """Shallow, since a deep network with seeded weights turns one code that rounds the other way into hundreds."""
    from torchvision.models.quantization import resnet

    quantisation = torch.ao.quantization
    images = normalised(photos(16, 16, "chelsea.png", "astronaut.png", "rocket.jpg", "camera.png"))
    block = resnet.QuantizableBasicBlock(8, 8).eval()
    block.fuse_model()
    module: Any = torch.nn.Sequential(
        *(quantisation.QuantStub(), torch.nn.Conv2d(3, 8, 3, 1, 1), torch.nn.ReLU(), torch.nn.MaxPool2d(2), block),
        *(torch.nn.AdaptiveAvgPool2d(4), torch.nn.Flatten(), torch.nn.Linear(128, 100), quantisation.DeQuantStub()),
    ).eval()
    # Seven-bit activations keep PyTorch's own kernels from saturating on processors without VNNI.
    module.qconfig = quantisation.get_default_qconfig("x86")
    quantisation.prepare(module, inplace=True)(images)
    return Subject(quantisation.convert(module), [(images[:2],), (images[2:3],)], relative_l2=1e-2)


DETECTORS = ["mask_rcnn", "faster_rcnn", "keypoint_rcnn", "retinanet", "ssd", "mask_rcnn_resnet50"]
RECIPES = [
    *(recipe(name, "families", partial(_family, name), *ALL_FORMS) for name in FAMILIES),
    *(recipe(name, "detection", partial(_detection, name), "scripted") for name in DETECTORS),
    recipe("bert", "trained", partial(_trained, pretrained.bert), "traced", "pt2"),
    recipe("vit", "trained", partial(_trained, pretrained.vit), "traced", "pt2"),
    *(recipe(f"bench_{name}", "benchmarks", partial(_benchmark, name), "traced", "pt2") for name in benchmarks.NAMES),
    TorchRecipe("yolov5s_half", "half", _half_yolo),
    recipe("quantised_block", "programs", _quantised, "traced", "scripted", "frozen"),
    *(TorchRecipe(name, "ultralytics", partial(_ultralytics, name)) for name in ("yolov5n", "yolov8n", "yolo11n")),
]
