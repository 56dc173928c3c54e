"""Small programs that use one part of TorchScript each, and small networks of each kind of layer."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .torch_case import Form, Subject, TorchRecipe, recipe

GRAPHS: tuple[Form, ...] = ("traced", "scripted", "frozen", "pt2")


class Mode(Enum):
    PLAIN = 1
    DOUBLE = 2


class Pair(NamedTuple):
    low: Tensor
    items: int


class Containers(nn.Module):
    origin: Pair

    def __init__(self) -> None:
        super().__init__()
        self.gains = {"left": 2.0, "right": -1.0}
        self.mode = Mode.DOUBLE
        self.origin = Pair(torch.ones(3), 7)

    def forward(
        self, named: dict[str, Tensor], scale: float, flip: bool, items: list[Tensor]
    ) -> tuple[dict[str, list[Tensor]], Pair, Tensor | None, float]:
        result: dict[str, list[Tensor]] = {}
        for key, value in named.items():
            result[key] = [item * self.gains[key] + value * scale for item in items[::-1]]
        low = torch.cat(items).amin(0) + self.origin.low
        if self.mode == Mode.DOUBLE:
            low = low * 2
        return result, Pair(-low if flip else low, len(items) + self.origin.items), None, scale / items[0].size(0)


class Branches(nn.Module):
    def forward(self, x: Tensor, bias: Tensor | None = None) -> tuple[Tensor, Tensor, int]:
        if x.size(0) > 100:
            return torch.special.bessel_j0(x), x, -1
        y = x.relu() if bool(x.sum() > 0) else x.abs() + 1
        if bias is not None:
            y += bias
        ranked = y.unsqueeze(0) if bool(x[0, 0] > 0) else y.flatten()
        kept = x[x > 0.5]
        if kept.numel() == 0:
            return ranked, kept, 0
        return ranked, kept.cumsum(0), int(kept.argmax()) + 1


class Loops(nn.Module):
    def forward(self, x: Tensor, limit: int) -> tuple[Tensor, Tensor, Tensor, int, Tensor]:
        rows: list[Tensor] = []
        state = torch.zeros_like(x[0])
        table = torch.zeros_like(x)
        for i in range(x.size(0)):
            if i % 3 == 2:
                continue
            state = torch.tanh(state + x[i])
            rows.append(state)
            table[i] = state * i
        steps = 0
        y = x.abs() + 1
        while bool(y.max() < 1000.0):
            y = y * 2
            steps += 1
            if steps == limit:
                break
        total = x[0]
        for k in range(300):
            total = total * 0.5 + k
        return torch.stack(rows), table, y, steps, total


class Views(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        base = x.clone()
        column = base[:, 1]
        base.t()[2].mul_(3)
        base[1:, ::2] = -1.0
        column.add_(10)
        base.view(-1)[3:6].zero_()
        right = base.chunk(2, 1)[1]
        right.sigmoid_()
        copied = base.t().contiguous()
        copied.neg_()
        flat = base.t().reshape(-1)
        flat.add_(1)
        base.reshape(2, -1)[0, 0] = 5.0
        base[:4].diagonal().fill_(9)
        base[base < 0] = 0.25
        return base, column, copied, flat, right


class Stream(nn.Module):
    last: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros(3))
        self.calls = 0
        self.last = None
        self.history = [torch.ones(3)]

    def forward(self, x: Tensor) -> tuple[Tensor, int, Tensor]:
        self.total.add_(x.sum(0))
        self.calls += 1
        last = self.last
        self.last = x
        self.history = self.history[-1:] + [x[0]]  # noqa: RUF005 TorchScript has no unpacking in lists.
        return self.total + (0.0 * x[0] if last is None else last[0]), self.calls, torch.stack(self.history)


class Buffered(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros(3))

    def forward(self, x: Tensor, named: dict[str, Tensor]) -> dict[str, Any]:
        self.total.add_(x.sum(0))
        chosen = torch.cond(x.sum() > 0, lambda a: a.sin(), lambda a: a * named["gain"], (x,))
        with torch.no_grad():
            kept = x[x > 0]
        return {"total": self.total * 1, "more": [chosen, kept, x.reshape(x.shape[0] * 3)[1:]]}


class Repeated(nn.Module):
    def forward(self, x: Tensor) -> Any:
        from torch._higher_order_ops.while_loop import while_loop

        return while_loop(lambda _n, y: y.sum() < 100, lambda n, y: (n + 1, y * 2 + 1), (torch.tensor(0), x))


class Call(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Any:
        return self.layer(x)


class Translate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.core = nn.Transformer(16, 2, 1, 1, 24, batch_first=True)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        length = target.size(1)
        future = torch.full((length, length), float("-inf")).triu(1)
        result: Tensor = self.core(source, target, tgt_mask=future, tgt_is_causal=True)
        return result


class Boxes(nn.Module):
    def forward(self, image: Tensor, corners: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes = torch.cat([corners * 4, corners * 4 + 5], 1)
        kept = torch.ops.torchvision.nms(boxes, corners.sum(1), 0.5)
        rois = F.pad(boxes[kept], [1, 0])
        pooled = torch.ops.torchvision.roi_pool(image, rois, 0.5, 2, 3)[0]
        return kept, torch.ops.torchvision.roi_align(image, rois, 0.5, 3, 2, -1, True), pooled


def _random(*shapes: tuple[int, ...]) -> list[tuple[Any, ...]]:
    return [(torch.randn(shape),) for shape in shapes]


def _containers() -> Subject:
    named = {"right": torch.randn(3), "left": torch.randn(1)}
    calls = [(named, 0.5, True, [torch.randn(2, 3)]), (named, 3.0, False, [torch.randn(4, 3), torch.randn(1, 3)])]
    return Subject(Containers(), list(calls))


def _branches() -> Subject:
    x = torch.rand(3, 4)
    return Subject(Branches(), [(x,), (-x,), (x[:2] - 0.4, torch.randn(4)), (x * 0.1,), (x,)])


def _strided(weight: Callable[[], Tensor]) -> Subject:
    conv = nn.Conv2d(2, 10, 3, padding=1)
    conv.weight = nn.Parameter(weight())
    return Subject(conv, _random((1, 2, 256, 256)))


def _boxes() -> Subject:
    import torchvision  # noqa: F401 It registers its operators.

    return Subject(Boxes(), [(torch.randn(1, 2, 9, 8), torch.rand(count, 2)) for count in (20, 3, 0)])


def _detections() -> Subject:
    from torchvision.models.detection.roi_heads import paste_masks_in_image
    from torchvision.ops import batched_nms

    class Detections(nn.Module):
        def forward(self, corners: Tensor, labels: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
            boxes = torch.cat([corners[:, :2] * 30 - 5, corners[:, :2] * 30 + corners[:, 2:4] * 20], 1)
            kept = batched_nms(boxes, corners[:, 4], labels, 0.3)
            return kept, paste_masks_in_image(masks, boxes[kept], (27, 31))

    # Torchvision takes the classes in turn from 1,001 boxes on.
    calls = [(torch.rand(count, 5), torch.randint(7, (count,)), torch.rand(9, 1, 6, 6)) for count in (1100, 30, 0)]
    return Subject(Detections(), list(calls))


def _quantised() -> Subject:
    module = nn.Sequential(nn.Linear(24, 32), nn.ReLU(), nn.Linear(32, 40))
    quantised = torch.ao.quantization.quantize_dynamic(module, {nn.Linear})
    return Subject(quantised, _random((5, 24), (3, 24)), relative_l2=5e-3)


def _layers() -> Subject:
    module = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding="same", padding_mode="reflect"), nn.BatchNorm2d(8), nn.PReLU(8)),
        *(nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.ConvTranspose2d(8, 8, 3, 2, 1, 1, groups=2), nn.GroupNorm(2, 8)),
        *(nn.PixelShuffle(2), nn.Upsample(scale_factor=1.5, mode="bilinear"), nn.InstanceNorm2d(2, affine=True)),
        *(nn.AdaptiveAvgPool2d((3, 5)), nn.Flatten(), nn.LayerNorm(30), nn.Dropout(), nn.Linear(30, 4), nn.Softmax(1)),
    )
    module(torch.randn(4, 3, 9, 9) + 1)
    return Subject(module, _random((2, 3, 10, 14), (1, 3, 13, 9)), ((0, 2, 3),))


def _recurrent(layer: Callable[[], nn.Module]) -> Subject:
    return Subject(Call(layer()), _random((4, 3, 5), (4, 6, 5)), ((1,),))


def _buffered() -> Subject:
    x, named = torch.rand(4, 3), {"gain": torch.randn(3)}
    return Subject(Buffered(), [(x, named), (-x[:2], named), (x - 0.5, named)], ((0,),))


WEIGHTS: dict[str, Callable[[], Tensor]] = {
    "contiguous": lambda: torch.randn(10, 2, 3, 3),
    "transposed": lambda: torch.randn(10, 3, 3, 2).permute(0, 3, 1, 2),
    "swapped": lambda: torch.randn(10, 2, 3, 3).transpose(2, 3),
    "sliced": lambda: torch.randn(14, 5, 4, 7)[3:13, 1:5:2, 1:, 2:5],
}
RECURRENT: dict[str, Callable[[], nn.Module]] = {
    "lstm": lambda: nn.LSTM(5, 6, 2, bidirectional=True),
    "gru": lambda: nn.GRU(5, 6, 2),
    "rnn": lambda: nn.RNN(5, 6, bias=False),
}


def _program(name: str, build: Callable[[], Subject], *forms: Form) -> TorchRecipe:
    return recipe(name, "programs", lambda _seeded: build(), *forms)


RECIPES = [
    _program("containers", _containers, "scripted", "frozen"),
    _program("branches", _branches, "scripted"),
    _program("loops", lambda: Subject(Loops(), [(torch.randn(n, 3), k) for n, k in [(5, 3), (1, 99)]]), "scripted"),
    _program("views", lambda: Subject(Views(), _random((4, 6), (6, 6))), "traced", "scripted"),
    _program("exported_views", lambda: Subject(Views(), _random((4, 6))), "pt2", "core"),
    _program("stream", lambda: Subject(Stream(), _random((2, 3), (1, 3), (4, 3), (2, 3))), "scripted"),
    _program("buffered", _buffered, "pt2", "core"),
    _program("repeated", lambda: Subject(Repeated(), [(torch.rand(3) * scale,) for scale in (1, 20, 900)]), "pt2"),
    _program("boxes", _boxes, "scripted", "traced"),
    _program("detections", _detections, "scripted"),
    _program("quantised_linear", _quantised, "scripted", "traced"),
    _program("layers", _layers, "traced", "scripted", "frozen", "pt2"),
    _program(
        "transformer",
        lambda: Subject(
            Translate(),
            [(torch.randn(b, s, 16), torch.randn(b, t, 16)) for b, s, t in [(2, 5, 3), (3, 7, 4)]],
            ((0, 1), (0, 1)),
        ),
        *GRAPHS,
    ),
    *(_program(name, partial(_recurrent, layer), "traced", "scripted", "pt2") for name, layer in RECURRENT.items()),
    *(_program(f"weight_{name}", partial(_strided, weight), "traced") for name, weight in WEIGHTS.items()),
]
