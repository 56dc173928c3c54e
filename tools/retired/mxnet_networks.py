"""GluonCV's networks with seeded weights, and what MXNet computes for them."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from retired.case import NETWORK, SHARED, Recipe, Seeded, image, is_decisive, record, uniform

LAYERS = ("Convolution", "Deconvolution", "FullyConnected")
SMALL = [(96, 128), (112, 80)]

ZOO: dict[str, tuple[list[tuple[int, int]], dict[str, Any]]] = {
    "resnet50_v1b": (SMALL, {}),
    "se_resnext50_32x4d": (SMALL[:1], {}),
    "resnest14": (SMALL[:1], {}),
    "mobilenetv3_small": (SMALL, {}),
    "densenet121": ([(224, 224)], {}),
    "squeezenet1.1": ([(224, 224)], {}),
    "ssd_512_mobilenet1.0_voc": (SMALL, {"pretrained_base": False}),
    "ssd_300_vgg16_atrous_voc": ([(272, 272)], {"pretrained_base": False}),
    "yolo3_mobilenet1.0_voc": ([(96, 128), (128, 64)], {"pretrained_base": False}),
    "center_net_resnet18_v1b_voc": (SMALL[:1], {"pretrained_base": False}),
    "faster_rcnn_fpn_resnet50_v1b_coco": ([(128, 128)], {"pretrained_base": False}),
    "fcn_resnet50_voc": ([(64, 64)], {"pretrained_base": False, "crop_size": 64, "aux": False}),
    "psp_resnet101_voc": ([(64, 64)], {"pretrained_base": False, "crop_size": 64, "aux": False}),
    "deeplab_resnet101_voc": ([(64, 64)], {"pretrained_base": False, "crop_size": 64, "aux": False}),
    "simple_pose_resnet18_v1b": (SMALL, {}),
    "mobile_pose_mobilenetv3_small": (SMALL[:1], {}),
}


def run(symbol: Any, arrays: dict[str, np.ndarray], data: np.ndarray) -> list[np.ndarray]:
    values = {name: mx.nd.array(array) for name, array in (arrays | {"data": data}).items()}
    arguments = {name: values[name] for name in symbol.list_arguments()}
    states = {name: values[name] for name in symbol.list_auxiliary_states()}
    executor = symbol.bind(mx.cpu(), arguments, aux_states=states, grad_req="null")
    return [output.asnumpy() for output in executor.forward(is_train=False)]


def seed(symbol: Any, data: np.ndarray, constants: dict[str, np.ndarray]) -> Seeded:
    """Keeps activations near unit size: He's rule for weights, and small scales at the end of residual branches."""
    nodes = json.loads(symbol.tojson())["nodes"]
    added = {source[0] for node in nodes if node["op"] == "elemwise_add" for source in node["inputs"]}
    damped = {nodes[nodes[i]["inputs"][1][0]]["name"] for i in added if nodes[i]["op"] == "BatchNorm"}
    arguments, _, states = symbol.infer_shape(data=data.shape)
    seeded = Seeded({}, {})
    for name, shape in zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states):
        if name in constants or re.search("anchor|offset|preprocess", name):
            seeded.stored[name] = constants[name].astype(np.float32) if name in constants else constant(name, shape)
        elif name.endswith("weight"):
            seeded.drawn[name] = shape, 0, (2 / np.prod(shape[1:])) ** 0.5
        elif name != "data":
            mean = 0.4 if name in damped else 1 if name.endswith(("gamma", "var", "scale")) else 0
            seeded.drawn[name] = shape, mean, 0.1
    return seeded


def constant(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Plausible anchors and offsets for the graphs that come without weights."""
    if "preprocess" in name:
        return np.full(shape, 120 if "mean" in name else 58, np.float32)
    if len(shape) == 4:
        return uniform(name, shape, 40, 15)
    cells = np.stack(np.meshgrid(np.arange(shape[3]), np.arange(shape[2])), -1)[:, :, None]
    if "offset" in name:
        return cells.reshape(shape).astype(np.float32)
    sizes = uniform(name, (shape[4] // 4, 2), 40, 15).round()
    centres, sizes = np.broadcast_arrays((cells + 0.5) * 16, sizes)
    parts = [centres - sizes / 2, centres + sizes / 2] if "rpn" in name else [centres, sizes]
    return np.concatenate(parts, -1).reshape(shape).astype(np.float32)


def heads(nodes: list[dict[str, Any]]) -> dict[int, list[dict[str, Any]]]:
    """The layers that feed no other, by how many poolings of regions lie before them."""
    stages: list[int] = []
    for node in nodes:
        stages.append(max((stages[i[0]] for i in node["inputs"]), default=0) + ("ROIAlign" in node["op"]))
    inner: set[int] = set()
    for number, node in reversed(list(enumerate(nodes))):
        if node["op"] in LAYERS or number in inner:
            inner.update(i[0] for i in node["inputs"][: 1 if "ROIAlign" in node["op"] else None])
    found: dict[int, list[dict[str, Any]]] = {}
    for number, node in enumerate(nodes):
        if node["op"] in LAYERS and number not in inner:
            found.setdefault(stages[number], []).append(node)
    return found


def calibrate(symbol: Any, seeded: Seeded, data: np.ndarray) -> None:
    """Scales a detector's heads so that its scores neither saturate nor crowd together."""
    nodes = json.loads(symbol.tojson())["nodes"]
    internals = symbol.get_internals()
    for stage, layers in sorted(heads(nodes).items())[:2]:
        by_weight = {nodes[layer["inputs"][1][0]]["name"]: layer for layer in reversed(layers)}
        places = [internals.list_outputs().index(layer["name"] + "_output") for layer in by_weight.values()]
        outputs = run(mx.sym.Group([internals[place] for place in places]), seeded.arrays(), data)
        for (weight, layer), output in zip(by_weight.items(), outputs):
            if stage == 1 and int(layer["attrs"].get("num_hidden", 0)) % 4 == 1:
                name = nodes[layer["inputs"][2][0]]["name"]
                tests = [node["attrs"] for node in nodes if re.search("box_nms|greater_scalar", node["op"])]
                threshold = max(float(test.get("valid_thresh", test.get("scalar", 0))) for test in tests)
                seeded.thin_out(weight, name, output, threshold)
            else:
                seeded.scale(weight, 0.7 / float(output.std()))


def write(folder: Path, graph: str, sizes: list[tuple[int, int]], constants: dict[str, np.ndarray]) -> None:
    def picture(name: str, size: tuple[int, int]) -> np.ndarray:
        data = image(f"{folder.name} {name}", *size)
        return np.ascontiguousarray(data.transpose(0, 2, 3, 1) * 58 + 120) if "preprocess" in graph else data

    (folder / "model.json").write_text(graph)
    symbol = mx.sym.load_json(graph)
    seeded = seed(symbol, picture("0 0", sizes[0]), constants)
    detects = re.search("box_nms|topk", graph)
    if detects:
        calibrate(symbol, seeded, picture("0 0", sizes[0]))
    seeded.save(folder)
    arrays = {name: array.asnumpy() for name, array in mx.nd.load(str(folder / "model.params")).items()}
    for number, size in enumerate(sizes):
        for attempt in range(20):
            data = picture(f"{number} {attempt}", size)
            outputs = run(symbol, arrays, data)
            if not detects or is_decisive(outputs[1]):
                break
        else:
            raise RuntimeError(f"no image gives {folder.name} detections with distinct scores")
        record(folder, [data], outputs, NETWORK)


def from_zoo(name: str, folder: Path) -> None:
    import gluoncv

    sizes, options = ZOO[name]
    network = gluoncv.model_zoo.get_model(name, pretrained=False, **options)
    outputs = network(mx.sym.var("data"))
    symbol = mx.sym.Group(list(outputs)) if isinstance(outputs, (tuple, list)) else outputs
    parameters = network.collect_params().items()
    constants = {key: one.value.asnumpy() for key, one in parameters if isinstance(one, mx.gluon.Constant)}
    write(folder, symbol.tojson(), sizes, constants)


def slimmed(graph: str) -> str:
    """The same graph with a sixteenth of the channels in its wide layers."""
    symbol = json.loads(graph)
    for node in symbol["nodes"]:
        attributes = node.get("attrs", {})
        if int(attributes.get("num_filter", 1)) % 64 == 0:
            attributes["num_filter"] = str(int(attributes["num_filter"]) // 16)
        if "anchor" not in node["name"]:
            attributes.pop("__shape__", None)
    return json.dumps(symbol)


def from_shared(name: str, sizes: list[tuple[int, int]], slim: bool, folder: Path) -> None:
    graph = next((SHARED / "mxnet" / name).glob("*-symbol.json")).read_text()
    write(folder, slimmed(graph) if slim else graph, sizes, {})


def recipes() -> list[Recipe]:
    return [
        Recipe("gluoncv_mask_rcnn_slim", partial(from_shared, "gluoncv_mask_rcnn", [(128, 144)] * 2, True)),
        Recipe("gluoncv_ssd", partial(from_shared, "gluoncv_ssd", SMALL, False), quick=False),
        Recipe("gluoncv_yolo3", partial(from_shared, "gluoncv_yolo3", [(96, 128), (128, 64)], False), quick=False),
        *(Recipe(name, partial(from_zoo, name), quick=False) for name in ZOO),
        Recipe("gluoncv_mask_rcnn", partial(from_shared, "gluoncv_mask_rcnn", [(128, 144)] * 2, False), quick=False),
    ]
