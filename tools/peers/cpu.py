"""Runs a model on another CPU engine: once, or warmed and timed as `onward bench` does.

It imports no more than that engine needs, so that its start-up time and memory are the engine's own.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import numpy as np

Inputs = dict[str, np.ndarray]
WARM_SECONDS = 1.25


def onnxruntime(model: str, threads: int) -> Callable[[Inputs], object]:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def openvino(model: str, threads: int) -> Callable[[Inputs], object]:
    import openvino as ov

    # It would otherwise choose bfloat16 on a processor that has it.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True)


def opencv(model: str, threads: int) -> Callable[[Inputs], object]:
    import cv2

    cv2.setNumThreads(threads)
    network = cv2.dnn.readNetFromONNX(model)

    def run(inputs: Inputs) -> object:
        for name, value in inputs.items():
            network.setInput(value, name)
        return network.forward()

    return run


def torchscript(model: str, threads: int) -> Callable[[Inputs], object]:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    network = torch.jit.optimize_for_inference(torch.jit.load(model))
    return lambda inputs: network(*map(torch.from_numpy, inputs.values()))


def median_ms(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    engines = {engine.__name__: engine for engine in (onnxruntime, openvino, opencv, torchscript)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("command", choices=["run", "bench"])
    parser.add_argument("model")
    parser.add_argument("inputs")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--json", action="store_true", help="accepted as Onward does; the output is always JSON")
    args = parser.parse_args()
    run = engines[args.engine](args.model, args.threads)
    inputs = dict(np.load(args.inputs))
    run(inputs)
    if args.command == "bench":
        median_ms(lambda: run(inputs), WARM_SECONDS)
        print(json.dumps({"median_ms": median_ms(lambda: run(inputs), args.seconds)}))


if __name__ == "__main__":
    main()
