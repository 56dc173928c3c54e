"""PyTorch's operators one by one, with their options. Each function is a case with many outputs."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .case import Wrapper
from .torch_case import Subject, TorchRecipe, recipe


def unary(x: Tensor, _y: Tensor, n: Tensor) -> list[Any]:
    plain = "abs neg sign floor ceil round trunc frac square exp exp2 expm1 sin cos tan tanh erf erfc atan sinh cosh"
    activations = "relu relu6 sigmoid silu mish hardswish hardsigmoid logsigmoid selu gelu celu softplus glu softshrink"
    odd = x.masked_fill(x > 1, torch.inf).masked_fill(x < -1, torch.nan)
    return [
        *(getattr(torch, name)(x) for name in plain.split()),
        *(getattr(torch, name)(n + 6) for name in ["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "reciprocal"]),
        *(getattr(F, name)(x) for name in activations.split()),
        *(F.gelu(x, approximate="tanh"), F.leaky_relu(x, 0.2), F.hardtanh(x, -0.3, 0.4), F.elu(x, 0.5), ~n, ~(n > 0)),
        *(F.threshold(x, 0.1, 7.0), F.hardshrink(x), odd.isnan(), odd.isinf(), odd.isfinite(), odd.nan_to_num(1, 2)),
    ]


def binary(x: Tensor, y: Tensor, n: Tensor) -> list[Any]:
    d = n.abs() + 1
    return [
        *(x.add(y, alpha=2), 3 - x, n + 0.5, n * True, n / 2, n.int() + torch.tensor(2), x.half() * y[0, 0, 0]),
        *(n.to(torch.uint8) + n.to(torch.int8), x.double() - n, (n > 0) + (n < 2), (n > 0) * 3, x.half() + n),
        *(
            n // -3,
            n % -3,
            n.fmod(3),
            n.div(d, rounding_mode="trunc"),
            x // 0.3,
            x % y,
            x.div(y, rounding_mode="floor"),
        ),
        *(x**2, 2**x, d**d, x.abs() ** y, x.atan2(y), x.hypot(y), x.maximum(y), torch.min(x, y), n & 3, n | d, n ^ d),
        *(x > y, x <= 0, n == 1, n != d, (x > 0) & (y > 0), x.logical_xor(n), x.clamp(-0.5, 0.2), n.clamp(max=1.5)),
        *(
            x.clamp(min=y),
            x.addcmul(y, y, value=2),
            x.lerp(y, 0.3),
            torch.where(x > 0, x, 0.0),
            torch.where(x > y, n, x),
        ),
    ]


def factories(x: Tensor, _y: Tensor, n: Tensor) -> list[Any]:
    return [
        *(torch.zeros(x.shape), torch.ones_like(n), x.new_full((2,), 3), torch.full((2,), 3), torch.full_like(n, 2.7)),
        *(torch.arange(x.shape[1]), torch.arange(1, 2.5, 0.25), torch.arange(9, 0, -2), torch.eye(2, 3), x.long()),
        *(torch.linspace(-1, 1, 7), torch.logspace(0, 2, 4), n.type_as(x), x.bool(), torch.hann_window(8)),
    ]


def shapes(x: Tensor, y: Tensor, n: Tensor) -> list[Any]:
    return [
        *(x.flatten(1), x.unflatten(2, (-1, 2)), x[:, None].squeeze(1), x.movedim(0, 2), x.mT, x[-1, 1:-1, ::2]),
        *(x[:1].expand(3, -1, -1), x.narrow(2, -3, 2), x.unbind(0), x.split(4, 2), x.chunk(3, 1), x.unfold(2, 3, 2)),
        *(x.diagonal(1, 1, 2), torch.cat([x, n], -1), torch.stack([x, y], -1), x.repeat(2, 1, 2, 1), x.flip(0, 2)),
        *(
            x.repeat_interleave(2, 1),
            x.roll((1, -8), (1, 2)),
            x.roll(5),
            x.tril(-1),
            x.triu(2),
            F.pad(x, (1, -1, 2, 0)),
        ),
        *(F.pad(x, (2, 3), mode) for mode in ["reflect", "replicate", "circular"]),
        *(torch.meshgrid(x[0, 0], y[0, :, 0], indexing=order) for order in ["ij", "xy"]),
        *(F.pixel_unshuffle(x[None], 2), F.channel_shuffle(x[..., None], 2)),
    ]


def indexing(x: Tensor, y: Tensor, n: Tensor) -> list[Any]:
    i, j = n.abs() % 2, n[0, 0] % 4
    put = x.clone()
    put[:, j[:1], 1:] = y[:, :1, 1:]
    put[i[0, 0], :, j] *= 2
    return [
        *(x[i], x[:, j], x[i[0], :, j], x[:, j, j - 4], put, x.index_put((i[0, 0], j), y[0, 0], accumulate=True)),
        *(x.index_select(1, j), x.index_add(2, j, y, alpha=2), x.index_fill(1, j, 3), x.gather(1, i), x.take(n.abs())),
        *(x.scatter(1, i[:, :1], y), x.scatter(2, i, 1.5), x.scatter_add(0, i, y), x.scatter_reduce(1, i, y, "amax")),
        *(F.embedding(i, x[0]), F.one_hot(j, 5), n.nonzero(), x[n > 0], x[:, n[0] > 0], x.masked_select(y[0] > 0)),
        *(x.topk(2, 1), x.topk(3, largest=False), x.sort(1, True), x.argsort(), n.unique(return_inverse=True)),
    ]


def reductions(x: Tensor, y: Tensor, n: Tensor) -> list[Any]:
    return [
        *(x.sum(), (n > 0).sum((0, 2), True), x.prod(1), x.mean(-1), x.amax((0, 1)), x.min(), x.max(1), x.min(2, True)),
        *(x.argmax(), x.argmin(1, True), (n > 3).any(1), (n > -5).all(), x.logsumexp(1), n.count_nonzero(1), x.var()),
        *(x.norm(), x.norm(1, 1), x.norm(torch.inf, 2), F.normalize(x), x.std(1, False), torch.var_mean(x, (0, 2))),
        *(x.var(2, correction=2), n.int().cumsum(1), x.cumprod(2), x.softmax(1), x.log_softmax(-1), x @ y.mT),
        *(x @ y[0, 0], x[0, 0].outer(y[0, 1]), torch.einsum("bij,bkj->ik", x, y), F.linear(x[0, 0], y[0], y[1, :, 0])),
        *(
            torch.baddbmm(x[:, :, :1], x, y.mT, beta=0.5, alpha=2),
            F.rms_norm(x, (6,), y[0, 0]),
            F.layer_norm(x, (4, 6)),
        ),
    ]


def images(x: Tensor, y: Tensor, n: Tensor) -> list[Any]:
    image, grid = x[None], y.view(1, 4, 6, 2)
    blind = (n[0, :, :4] > 0) & (torch.arange(4)[:, None] > 0)
    return [
        *(F.interpolate(image, (7, 5), mode=mode) for mode in ["nearest", "nearest-exact", "bilinear", "bicubic"]),
        *(F.interpolate(image, scale_factor=1.7, mode=mode) for mode in ["nearest", "bilinear"]),
        *(F.interpolate(image, (3, 4), mode=mode, antialias=True) for mode in ["bilinear", "bicubic"]),
        *(F.interpolate(x, 9, mode="linear", align_corners=True), F.interpolate(image, (3, 4), mode="area")),
        *(F.grid_sample(image, grid, padding_mode=edge, align_corners=False) for edge in ["zeros", "reflection"]),
        *(F.affine_grid(y[:1, :2, :3], [1, 1, 3, 4], True), F.max_pool2d(x, 2, 1, 1, return_indices=True)),
        *(F.avg_pool2d(image, 3, 2, 1, True, counted) for counted in [True, False]),
        *(F.max_pool1d(x, 2, 2, 0, 2), F.conv1d(x, y, stride=2, padding=2), F.conv1d(x, y[..., :4], padding="same")),
        *(F.conv_transpose1d(x, y.transpose(0, 1), None, 3, 1, 2), F.fold(F.unfold(image, 2), (4, 6), 2)),
        F.scaled_dot_product_attention(x, y, y, is_causal=True, scale=0.3),
        F.scaled_dot_product_attention(image, y[None], y[None], blind),
        torch.stft(x.flatten(1), 8, 3, 6, y[0, 0], return_complex=True).abs(),
    ]


def _recipe(function: Callable[..., list[Any]]) -> TorchRecipe:
    def call(_network: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.utils._pytree.tree_leaves([_plain(result) for result in function(*inputs)]))

    def build(_seeded: bool) -> Subject:
        inputs = torch.randn(2, 4, 6), torch.randn(2, 4, 6), torch.randint(-5, 6, (2, 4, 6))
        return Subject(Wrapper(torch.nn.Identity(), call), [inputs], relative_l2=1e-5)

    return recipe(function.__name__, "operators", build, "traced", "pt2")


def _plain(result: Any) -> Any:
    return tuple(result) if isinstance(result, tuple) else result


RECIPES = [_recipe(function) for function in (unary, binary, factories, shapes, indexing, reductions, images)]
