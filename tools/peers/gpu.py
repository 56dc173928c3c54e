"""Holds a benchmark network in PyTorch's ways of running on a GPU, as `peers/gpu_peers.py` of the shared folder sets
them up. Started as `python -m peers.gpu NAME BATCH PRECISION`, it compiles, prints a line of JSON with the GPU's name
and its error, and then prints each way's median time for every line that it reads.
"""

import json
import os
import sys
from collections.abc import Callable
from types import ModuleType

import torch
import torch._inductor.config

from models.benchmarks import build, peers_module
from models.case import relative_l2


def fp16_error(name: str, batch: int) -> float:
    """Of eager fp16 against full fp32, on the input that the exported case has."""
    module, example = build(name, batch)
    module, example = module.cuda(), example.cuda()
    torch.backends.cudnn.allow_tf32 = False
    exact = module(example)
    rounded = module.half()(example.half() if example.is_floating_point() else example)
    return relative_l2(exact.cpu().numpy(), rounded.float().cpu().numpy())


def fp32_ways(settings: ModuleType, name: str, batch: int) -> dict[str, Callable[[], object]]:
    """With TF32 off, in the layout that suits cuDNN's fp32 kernels."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    module, example = build(name, batch)
    module, example = module.cuda(), example.cuda()
    traced = torch.jit.trace(module, example, check_trace=False)
    return {
        "frozen+graph": settings.graphed(torch.jit.optimize_for_inference(traced), example),
        "compile+graph": settings.graphed(torch.compile(module, options={"freezing": True}), example),
    }


@torch.no_grad()
def main(name: str, batch: int, precision: str) -> None:
    # Whatever the libraries print must stay out of the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    settings = peers_module("gpu_peers")
    torch._inductor.config.freezing = True
    torch._inductor.config.compile_threads = 1
    torch.set_num_threads(2)
    error = fp16_error(name, batch) if precision == "fp16" else 0.0
    torch.backends.cudnn.benchmark = True
    ways = settings.prepare(name, batch) if precision == "fp16" else fp32_ways(settings, name, batch)
    about = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    print(json.dumps({"about": about, "error": error}), file=answers)
    for _ in sys.stdin:
        print(json.dumps({way: settings.median_ms(call) for way, call in ways.items()}), file=answers)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
