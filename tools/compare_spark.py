"""Scores images on a Spark cluster of executor processes on this machine, beside ./onward on the same cores.

It checks that the results are the same, also when an executor is killed midway, and prints the throughput of both.
It needs pyspark, and the jars: mvn package -DskipTests
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pyspark.sql import DataFrame, SparkSession

ROOT = Path(__file__).resolve().parents[1]
JARS = ROOT / "onward-spark" / "target"
Results = dict[str, list[tuple[Any, ...]]]


def write_images(folder: Path, count: int) -> None:
    """Shifts the example's scene so that no two images are alike."""
    scene = np.asarray(Image.open(ROOT / "examples/shapes/scene.jpg"))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        file = folder / f"{number:05}.jpg"
        if not file.exists():
            Image.fromarray(np.roll(scene, (4 * (number // 100), 7 * (number % 100)), (0, 1))).save(file)


def found(result: Any, box: Any) -> tuple[Any, ...]:
    return result["label"], *np.array([result["score"], *box], np.float32).tolist()


def by_command(command: list[str]) -> tuple[Results, float]:
    """The time runs from the first result to the last, so that loading does not count."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = [(time.perf_counter(), line) for line in process.stdout or []]
    if process.returncode != 0:
        sys.exit(f"Onward fails: {shlex.join(command)}")
    images = [json.loads(line) for _, line in lines]
    results = {Path(image["file"]).name: [found(each, each["box"]) for each in image["results"]] for image in images}
    return results, lines[-1][0] - lines[0][0]


def start(executors: int, jars: list[Path]) -> Any:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["SPARK_SCALA_VERSION"] = "2.13"
    return (
        SparkSession.builder.master(f"local-cluster[{executors},1,1024]")
        .config("spark.jars", ",".join(map(str, jars)))
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .config("spark.log.level", "ERROR")
        .config("spark.sql.warehouse.dir", tempfile.gettempdir())
        # Spark counts 4 MB for opening a file, which would make a task of every 32 small images.
        .config("spark.sql.files.openCostInBytes", "256k")
        .getOrCreate()
    )


def by_spark(scored: Any) -> tuple[Results, float]:
    begin = time.perf_counter()
    rows = scored.select("path", "results").collect()
    seconds = time.perf_counter() - begin
    return {Path(row.path).name: [found(each, each.box) for each in row.results] for row in rows}, seconds


def executor_processes(spark: Any) -> list[int]:
    """The cluster's workers run inside the driver, whose children the executors therefore are."""
    driver = spark.sparkContext._jvm.ProcessHandle.current()
    children = driver.children().toArray()
    return [child.pid() for child in children if "ExecutorBackend" in Path(f"/proc/{child.pid()}/cmdline").read_text()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ROOT / "examples/shapes/detector.onnx", help="a detector")
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--cores", type=int, default=os.cpu_count(), help="an executor for each; default: all")
    parser.add_argument("--onward", type=shlex.split, default=[str(ROOT / "onward")], help="the command that runs it")
    parser.add_argument("--used", action="store_true", help="first run a job that only reads the files")
    args = parser.parse_args()
    folder = ROOT / "build" / f"spark-images-{args.images}"
    write_images(folder, args.images)
    expected, alone = by_command([*args.onward, "detect", "--json", str(args.model), str(folder)])
    print(f"./onward: {args.images / alone:.1f} images/s, {sum(map(len, expected.values()))} boxes", flush=True)

    spark = start(args.cores, [*JARS.glob("onward-spark-*[0-9T].jar"), *JARS.glob("lib/*.jar")])
    images = spark.read.format("binaryFile").load(str(folder))
    scorer = spark.sparkContext._jvm.dev.onward.spark.ImageScorer().setModel(str(args.model)).setTask("detect")

    def run(what: str) -> float:
        results, seconds = by_spark(DataFrame(scorer.transform(images._jdf), spark))
        if results != expected:
            sys.exit(f"{what}: {sum(results.get(name) != own for name, own in expected.items())} images differ")
        print(
            f"{what}: the same results, {args.images / seconds:.1f} images/s, ratio {alone / seconds:.2f}", flush=True
        )
        return seconds

    if args.used:
        begin = time.perf_counter()
        images.selectExpr("path", "length(content)").collect()
        print(f"Spark alone reads the files in {time.perf_counter() - begin:.1f} s", flush=True)
    run("Spark's first job")
    seconds = run("Spark's second job")
    victim = executor_processes(spark)[0]
    threading.Timer(seconds / 2, os.kill, [victim, signal.SIGKILL]).start()
    run("With an executor killed midway")
    if victim in executor_processes(spark):
        sys.exit("The job was over before the executor was killed")
    spark.stop()


if __name__ == "__main__":
    main()
