"""Caffe2's mask_rcnn_2go with seeded weights, and what Caffe2 computes for it."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from caffe2.proto import caffe2_pb2
from caffe2.python import workspace

from retired.caffe2_operators import run
from retired.case import NETWORK, SHARED, Recipe, Seeded, image, is_decisive, record, uniform

CLASSES = 5
ANCHORS = 15
HEADS = {
    "rpn_cls_logits": ANCHORS,
    "rpn_bbox_pred": 4 * ANCHORS,
    "cls_score": CLASSES,
    "bbox_pred": 4 * CLASSES,
    "mask_fcn_logits": CLASSES,
    "mask_fcn_logits_up": CLASSES,
}
WIDTH = 32
"""The channels of the layers whose width the graph leaves open."""


def seed(net: Any) -> Seeded:
    operators = [*net.op, *(inner for op in net.op for argument in op.arg for inner in argument.n.op)]
    sizes = uniform("anchor", (ANCHORS, 2), 24, 10).round()
    seeded = Seeded({}, {"anchor": np.hstack([8 - sizes, 8 + sizes])})
    numbers = [{argument.name: argument.i for argument in op.arg} for op in operators]
    widths = HEADS | {op.input[0]: own["group"] for op, own in zip(operators, numbers) if "group" in own}
    channels = {"data": 3}
    for op, own in zip(operators, numbers):
        if op.type not in ("Conv", "ConvTranspose", "FC"):
            channels.update({name: channels.get(op.input[0], 0) for name in op.output if op.input})
            continue
        before = channels[op.input[0]] // own.get("group", 1)
        after = channels[op.output[0]] = own.get("group", widths.get(op.output[0], WIDTH))
        window = [own["kernel"]] * 2 if "kernel" in own else []
        gain = 2 if "_pw_" in op.input[1] else 0.3 if "_pwl_" in op.input[1] else 1
        shape = [before, after] if op.type == "ConvTranspose" else [after, before]
        seeded.drawn[op.input[1]] = shape + window, 0, float(gain / before / np.prod(window)) ** 0.5
        seeded.drawn.update({name: ([after], 0, 0.1) for name in op.input[2:]})
    return seeded


def inputs(name: str, height: int, width: int) -> dict[str, np.ndarray]:
    return {"data": image(name, height, width), "im_info": np.array([[height, width, 1.25]], np.float32)}


def mask_rcnn(detects: bool, folder: Path) -> None:
    shutil.copyfile(SHARED / "caffe2/mask_rcnn_2go/model.pb", folder / "model.pb")
    seeded = seed(caffe2_pb2.NetDef.FromString((folder / "model.pb").read_bytes()))
    for head in "rpn_bbox_pred", "rpn_cls_logits", "cls_score":
        seeded.save(folder)
        run(folder, inputs("0 0", 96, 128))
        if head == "cls_score":
            seeded.thin_out(head + "_w", head + "_b", workspace.FetchBlob(head), 0.05)
        else:
            seeded.scale(head + "_w", 0.5 / float(workspace.FetchBlob(head).std()))
    if not detects:
        seeded.stored["cls_score_b"][0] += 20
    seeded.save(folder)
    for number, size in enumerate([(96, 128), (128, 112)]):
        tries = (inputs(f"{number} {attempt}", *size) for attempt in range(20))
        given = next(one for one in tries if not detects or is_decisive(run(folder, one)[0]))
        record(folder, list(given.values()), run(folder, given), NETWORK)


def recipes() -> list[Recipe]:
    return [
        Recipe("mask_rcnn_2go", partial(mask_rcnn, True)),
        Recipe("mask_rcnn_2go_empty", partial(mask_rcnn, False), quick=False),
    ]
