"""Times Onward beside other engines, in turns, and prints a table. A ratio above 1 means that Onward is faster.

On the CPU the peers are those of ONNX Runtime, OpenVINO, OpenCV and TorchScript that are installed, in fp32. On a GPU
the peer is PyTorch.
"""

# Only the standard library is imported: the peak memory of a child process is never less than its parent's.
import argparse
import importlib.metadata
import importlib.util
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent
Row = dict[str, str]
# The module and the distribution of each peer on the CPU.
PEERS = {
    "onnxruntime": ("onnxruntime", "onnxruntime"),
    "openvino": ("openvino", "openvino"),
    "opencv": ("cv2", "opencv-python-headless"),
    "torchscript": ("torch", "torch"),
}


@dataclass
class Comparison:
    onward: list[str]
    cases: list[str]
    folder: Path
    rounds: int
    seconds: float

    def export(self) -> None:
        names = [self.case_folder(case).name for case in self.cases]
        command = [sys.executable, str(TOOLS / "export_models.py"), "--out", str(self.folder), *names]
        subprocess.run(command, check=True, stdout=sys.stderr)

    def case_folder(self, case: str) -> Path:
        return self.folder / case.partition("@")[0]

    def files(self, case: str) -> list[str]:
        return [str(self.case_folder(case) / "model.onnx"), str(self.case_folder(case) / "inputs.npz")]

    def prepare(self, case: str, traced: bool) -> Path:
        """Writes the inputs at the case's shape and, if asked, the network as TorchScript beside them."""
        shape = case.partition("@")[2]
        inputs = self.case_folder(case).resolve() / f"timed{shape}.npz"
        if not inputs.exists() or (traced and not inputs.with_suffix(".pt").exists()):
            command = [sys.executable, "-m", "peers.inputs", str(inputs.parent), str(inputs), f"--shape={shape}"]
            subprocess.run(command + ["--trace"] * traced, cwd=TOOLS, check=True)
        return inputs

    def bench(self, engine: list[str], files: list[str], options: list[str]) -> Any:
        command = [*engine, "bench", *files, "--json", "--seconds", str(self.seconds), *options]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def error(self, case: str, options: list[str]) -> float:
        """Onward's relative L2 error against the case's expected outputs. A wrong answer is not worth timing."""
        command = [*self.onward, "verify", "--verbose", str(self.case_folder(case)), *options]
        result = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
        found = re.search(r"^ok .*relative L2 error (\S+)$", result.stdout, re.MULTILINE)
        if result.returncode != 0 or found is None:
            sys.exit(f"Onward fails on {case}:\n{result.stdout}")
        return float(found[1])


def seconds_and_megabytes(command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def timing(times: list[float], onward_times: list[float]) -> Row:
    ratios = [time_ms / onward_ms for time_ms, onward_ms in zip(times, onward_times, strict=True)]
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    return {"Median ms": f"{statistics.median(times):.3f}", "Ratio (range)": "" if times is onward_times else spread}


def on_cpu(comparison: Comparison, threads: int, peers: list[str], launches: bool) -> list[Row]:
    comparison.export()
    engines = {"Onward": comparison.onward}
    for peer in peers:
        version = importlib.metadata.version(PEERS[peer][1])
        engines[f"{peer} {version}"] = [sys.executable, str(TOOLS / "peers/cpu.py"), peer]
    options = ["--threads", str(threads)]
    print(f"CPU, fp32, {threads} threads")
    rows = []
    ratios: dict[str, list[float]] = defaultdict(list)
    for case in comparison.cases:
        comparison.error(case, options)
        inputs = comparison.prepare(case, "torchscript" in peers)
        times: dict[str, list[float]] = defaultdict(list)
        starts: dict[str, list[tuple[float, float]]] = defaultdict(list)
        failed = set()
        for _ in range(comparison.rounds):
            for name, engine in engines.items():
                model = inputs.with_suffix(".pt") if engine[-1] == "torchscript" else comparison.files(case)[0]
                files = [str(model), str(inputs)]
                try:
                    times[name].append(comparison.bench(engine, files, options)["median_ms"])
                except subprocess.CalledProcessError:
                    if name == "Onward":
                        raise
                    failed.add(name)
                if launches and name not in failed:
                    starts[name].append(seconds_and_megabytes([*engine, "run", *files, *options]))
        for name in engines:
            row = {"Network": case, "Engine": name}
            if name in failed:
                rows.append(row | {"Median ms": "fails"})
                continue
            row |= timing(times[name], times["Onward"])
            ratios[name].append(statistics.median(times[name]) / statistics.median(times["Onward"]))
            if launches:
                seconds, megabytes = zip(*starts[name], strict=True)
                row |= {"First result s": f"{statistics.median(seconds):.2f}", "Peak MB": f"{max(megabytes):.0f}"}
            rows.append(row)
    for name, all_ratios in list(ratios.items())[1:]:
        mean = f"{statistics.geometric_mean(all_ratios):.2f} ({min(all_ratios):.2f} to {max(all_ratios):.2f})"
        rows.append({"Network": "Geometric mean", "Engine": name, "Ratio (range)": mean})
    return rows


def ask(peer: "subprocess.Popen[str]", question: str = "") -> Any:
    assert peer.stdin is not None
    assert peer.stdout is not None
    peer.stdin.write(question)
    peer.stdin.flush()
    return json.loads(peer.stdout.readline() or sys.exit(f"PyTorch has failed: {peer.args!r}"))


def on_gpu(comparison: Comparison, precision: str, tune: bool, limit: float) -> list[Row]:
    options = ["--device", "cuda", "--precision", precision]
    with ExitStack() as running:
        # PyTorch compiles every network at once, while the files are exported and Onward is checked.
        peers = {}
        for case in comparison.cases:
            name, _, batch = case.partition(":")
            command = [sys.executable, "-m", "peers.gpu", name, batch or "1", precision]
            peers[case] = subprocess.Popen(command, cwd=TOOLS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            running.enter_context(peers[case])
            running.callback(peers[case].kill)
        comparison.export()
        with ThreadPoolExecutor(4) as pool:
            check = partial(comparison.error, options=[*options, "--relative-l2", str(limit)])
            errors = dict(zip(peers, pool.map(check, peers), strict=True))
            ready = {case: ask(peer) for case, peer in peers.items()}
            if tune:
                for case in peers:
                    subprocess.run([*comparison.onward, "tune", *comparison.files(case), *options], check=True)
                errors = dict(zip(peers, pool.map(check, peers), strict=True))
        print(f"{ready[comparison.cases[0]]['about']}, {precision}, inputs and outputs on the device")
        # A large batch reaches the power limit within seconds, so Onward warms for no longer than it is timed.
        timed = [*options, "--warmup", str(comparison.seconds)]
        rows = []
        for case, peer in peers.items():
            turns = [
                (comparison.bench(comparison.onward, comparison.files(case), timed), ask(peer, "\n"))
                for _ in range(comparison.rounds)
            ]
            own = [report["median_ms"] for report, _ in turns]
            host = statistics.median(report["host_median_ms"] for report, _ in turns)
            extras = {"Host to host ms": f"{host:.3f}", "Error against fp32": f"{errors[case]:.1e}"}
            rows.append({"Network": case, "Engine": "Onward"} | timing(own, own) | extras)
            extras = {"Error against fp32": f"{ready[case]['error']:.1e} (eager)"}
            for way in turns[0][1]:
                times = [ways[way] for _, ways in turns]
                rows.append({"Network": case, "Engine": f"PyTorch {way}"} | timing(times, own) | extras)
    return rows


def markdown(rows: list[Row]) -> str:
    widths = {column: max(len(row.get(column, "")) for row in [{column: column}, *rows]) for column in rows[0]}
    lines = [{column: column for column in widths}, {column: "-" * width for column, width in widths.items()}, *rows]
    return "\n".join(
        "| " + " | ".join(line.get(column, "").ljust(width) for column, width in widths.items()) + " |"
        for line in lines
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        default=["resnet50", "yolov5s"],
        metavar="NAME[:BATCH|@SHAPE]",
        help="benchmark networks or, on the CPU, any cases of export_models.py, whose free sizes may be given as in "
        "densenet121@8x3x97x131; default: resnet50 yolov5s",
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=2, help="on the CPU; default: 2")
    parser.add_argument("--peer", action="append", choices=PEERS, help="on the CPU; default: all that are installed")
    parser.add_argument(
        "--no-launches", action="store_true", help="on the CPU, do not time one run from launch to exit"
    )
    parser.add_argument("--onward", type=shlex.split, metavar="COMMAND", help="starts Onward; default: ./onward")
    parser.add_argument("--models", type=Path, default=TOOLS.parent / "build/models", help="where the cases are kept")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each engine; default: 3")
    parser.add_argument("--seconds", type=float, default=2, help="timed in each turn; default: 2")
    parser.add_argument("--precision", choices=["fp16", "fp32"], default="fp16", help="on a GPU; default: fp16")
    parser.add_argument("--tune", action="store_true", help="on a GPU, runs `onward tune` on each network first")
    parser.add_argument("--fp16-limit", type=float, default=0.5, help="the largest error that is still timed")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("expected at least one round")
    cases = list(dict.fromkeys(args.cases))
    onward = args.onward or [str(TOOLS.parent / "onward")]
    comparison = Comparison(onward, cases, args.models, args.rounds, args.seconds)
    try:
        if args.device == "cpu":
            peers = args.peer or [peer for peer, (module, _) in PEERS.items() if importlib.util.find_spec(module)]
            rows = on_cpu(comparison, args.threads, peers, not args.no_launches)
        else:
            rows = on_gpu(comparison, args.precision, args.tune, args.fp16_limit)
    except subprocess.CalledProcessError as error:
        sys.exit(f"this failed: {shlex.join(error.cmd)}")
    print(f"\n{markdown(rows)}")


if __name__ == "__main__":
    main()
