"""Calls `onward serve` with NVIDIA's tritonclient, and compares its answers with ONNX Runtime's."""

import argparse
import os
import secrets
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tritonclient.http as triton
from numpy.typing import NDArray
from onnx import helper
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype

ROOT = Path(__file__).resolve().parents[1]
DETECTOR = ROOT / "examples" / "shapes" / "detector.onnx"
TOKEN = secrets.token_hex(16)
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
DATATYPES = [
    *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    *("FP16", "BF16", "FP32", "FP64", "BOOL", "BYTES"),
]
CLIENTS = 64

Array = NDArray[Any]


def write_echo(path: Path) -> None:
    """Returns one input of each of the protocol's types."""
    types = {name: helper.np_dtype_to_tensor_dtype(np.dtype(triton_to_np_dtype(name))) for name in DATATYPES}
    graph = helper.make_graph(
        [helper.make_node("Identity", [name], [f"{name}_out"]) for name in types],
        "echo",
        [helper.make_tensor_value_info(name, kind, ["rows", 3]) for name, kind in types.items()],
        [helper.make_tensor_value_info(f"{name}_out", kind, ["rows", 3]) for name, kind in types.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def samples(random: np.random.Generator, rows: int) -> dict[str, Array]:
    def sample(datatype: str) -> Array:
        dtype = np.dtype(triton_to_np_dtype(datatype))
        if datatype == "BYTES":
            return np.array([f'é "{n}"\n'.encode() for n in random.integers(999, size=rows * 3)], object)
        if "INT" in datatype:
            return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, rows * 3, dtype, endpoint=True)
        return random.random(rows * 3) < 0.5 if datatype == "BOOL" else random.normal(size=rows * 3).astype(dtype)

    return {datatype: sample(datatype).reshape(rows, 3) for datatype in DATATYPES}


@contextmanager
def serving(command: list[str]) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """The process and its address."""
    environment = os.environ | {"ONWARD_TOKEN": TOKEN}
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout
            yield process, process.stdout.readline().split("http://")[1].strip()
        finally:
            process.kill()


def infer(client: Any, model: str, arrays: dict[str, Array], binary: bool = True, **options: Any) -> Any:
    inputs = [
        triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary_data=binary or name == "BF16"
        )
        for name, array in arrays.items()
    ]
    # The client adds to the headers that it is given.
    return client.infer(model, inputs, headers=dict(HEADERS), **options)


def check_echo(client: Any, random: np.random.Generator, binary: bool, **options: Any) -> None:
    arrays = samples(random, int(random.integers(1, 4)))
    outputs = [triton.InferRequestedOutput(f"{name}_out", binary_data=binary or name == "BF16") for name in arrays]
    identifier = str(random.integers(1 << 60))
    result = infer(client, "echo", arrays, binary, outputs=outputs, request_id=identifier, **options)
    assert result.get_response()["id"] == identifier
    for name, array in arrays.items():
        expected = np.vectorize(bytes.decode, [object])(array) if name == "BYTES" and not binary else array
        found = result.as_numpy(f"{name}_out")
        assert found.dtype == expected.dtype and np.array_equal(found, expected), (name, found, expected)


def check_detector(client: Any, image: Array, expected: Array, binary: bool = True) -> None:
    outputs = None if binary else [triton.InferRequestedOutput("output0", binary_data=False)]
    found = infer(client, "detector", {"images": image}, binary, outputs=outputs).as_numpy("output0")
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def check_protocol(address: str, image: Array, expected: Array) -> None:
    client = triton.InferenceServerClient(address)
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("detector", "1", HEADERS) and not client.is_model_ready("other", "", HEADERS)
    assert "binary_tensor_data" in client.get_server_metadata(HEADERS)["extensions"]
    assert [model["name"] for model in client.get_model_repository_index(HEADERS)] == ["detector", "echo"]
    inputs = client.get_model_metadata("detector", headers=HEADERS)["inputs"]
    assert inputs == [{"name": "images", "datatype": "FP32", "shape": [-1, 3, 160, 160]}]
    configuration = client.get_model_config("detector", headers=HEADERS)
    assert (configuration["max_batch_size"], configuration["input"][0]["dims"]) == (8, [3, 160, 160])
    random = np.random.default_rng(0)
    for binary in True, False:
        check_detector(client, image, expected, binary)
        for compression in None, "gzip", "deflate":
            check_echo(client, random, binary, request_compression_algorithm=compression)
    arrays = samples(random, 2)
    best = infer(client, "echo", arrays, outputs=[triton.InferRequestedOutput("FP64_out", class_count=1)])
    assert [text.split(b":")[1] for text in best.as_numpy("FP64_out")[:, 0]] == [
        b"%d" % index for index in arrays["FP64"].argmax(1)
    ]
    try:
        infer(client, "detector", {"images": image[:, :2]})
    except InferenceServerException as error:
        assert error.status() == "400" and "[1, 2, 160, 160]" in error.message(), error
    else:
        raise AssertionError("a wrong shape was accepted")


def keep_calling(address: str, number: int, image: Array, expected: Array, stop_at: float) -> Counter[str]:
    """Counts outcomes until the server stops. A wrong answer raises."""
    client = triton.InferenceServerClient(address)
    random = np.random.default_rng(number)
    counts: Counter[str] = Counter()
    while not counts["stopped"]:
        try:
            if random.random() < 0.5:
                check_detector(client, image, expected)
            else:
                check_echo(client, random, binary=random.random() < 0.5)
            counts["200"] += 1
        except Exception as error:
            status = error.status() if isinstance(error, InferenceServerException) else None
            if status == "429":
                counts[status] += 1
            elif time.monotonic() > stop_at and status in (None, "503") and not isinstance(error, AssertionError):
                counts["stopped"] += 1
            else:
                raise
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onward", default=shlex.quote(str(ROOT / "onward")), help="the command that starts Onward")
    parser.add_argument("--seconds", type=float, default=5, help=f"how long {CLIENTS} clients call at once")
    parser.add_argument("--queue", default="256", help="under 64, some calls get 429")
    arguments = parser.parse_args()
    images = np.random.default_rng(0).random((CLIENTS, 1, 3, 160, 160), np.float32)
    peer = onnxruntime.InferenceSession(DETECTOR)
    expected = [peer.run(None, {"images": image})[0] for image in images]
    assert not np.allclose(expected[0], expected[1], rtol=1e-3, atol=1e-3), "a mix-up would not show"
    with tempfile.TemporaryDirectory() as folder:
        write_echo(Path(folder, "echo.onnx"))
        command = [*shlex.split(arguments.onward), "serve", str(DETECTOR), f"{folder}/echo.onnx"]
        command += ["--batch", "detector=8", "--batch", "echo", "--queue", arguments.queue]
        with ThreadPoolExecutor(CLIENTS) as pool, serving(command) as (process, address):
            check_protocol(address, images[0], expected[0])
            stop_at = time.monotonic() + arguments.seconds
            clients = [pool.submit(keep_calling, address, n, images[n], expected[n], stop_at) for n in range(CLIENTS)]
            time.sleep(arguments.seconds)
            process.terminate()
            counts = sum((client.result() for client in clients), Counter[str]())
            assert process.wait(60) == 0
    assert counts["200"] >= CLIENTS
    print(f"{counts['200']} right answers and {counts['429']} refusals with 429 for {CLIENTS} clients")


if __name__ == "__main__":
    main()
