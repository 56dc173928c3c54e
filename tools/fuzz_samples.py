"""Cuts PyTorch cases into one small case for each operator, which a fuzzer tries many times faster than the whole."""

import argparse
import ast
import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LARGEST_ARCHIVE = 256 << 10
MOST_STEPS = 4
NAME = re.compile(r'"(?:as_)?name": "(\w+)"')


def names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def script_slices(source: str) -> Iterator[tuple[str, str]]:
    """For each call of an operator in a forward without branches: the operator, and a file that returns only that."""
    module = ast.parse(source)
    for method in [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.name == "forward"]:
        body = method.body
        if not all(isinstance(statement, ast.Assign | ast.Return) for statement in body):
            continue
        method.returns = ast.Name("Any")
        for at, statement in enumerate(body):
            for call in [node for node in ast.walk(statement) if isinstance(node, ast.Call)]:
                needed = names(call)
                kept: list[ast.stmt] = [ast.Return(call)]
                for earlier in reversed(body[:at]):
                    if isinstance(earlier, ast.Assign) and names(earlier.targets[0]) & needed:
                        needed |= names(earlier.value)
                        kept.insert(0, earlier)
                if len(kept) <= MOST_STEPS:
                    method.body = kept
                    yield ast.unparse(call.func), ast.unparse(module)


def graph_slices(source: str) -> Iterator[tuple[str, str]]:
    """As script_slices, for the program of a .pt2 file."""
    program = json.loads(source)
    module = program["graph_module"]
    graph = module["graph"]
    nodes = [{key: node[key] for key in ("target", "inputs", "outputs")} for node in graph["nodes"]]
    inputs = NAME.findall(json.dumps(graph["inputs"]))
    graph["tensor_values"] = {name: meta for name, meta in graph["tensor_values"].items() if name in inputs}
    module["module_call_graph"] = module["module_call_graph"][:1]
    module["module_call_graph"][0]["signature"]["out_spec"] = "[1, {}]"
    module["signature"]["output_specs"] = [{"user_output": {}}]
    for at, node in enumerate(nodes):
        kept: list[dict[str, Any]] = [node]
        for earlier in reversed(nodes[:at]):
            if set(NAME.findall(json.dumps(earlier["outputs"]))) & set(NAME.findall(json.dumps(kept))):
                kept.insert(0, earlier)
        if node["outputs"] and len(kept) <= MOST_STEPS:
            graph["nodes"], graph["outputs"] = kept, node["outputs"][:1]
            yield node["target"], json.dumps(program)


def cut(model: Path, out: Path, seen: set[str]) -> None:
    with zipfile.ZipFile(model) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    for name, content in entries.items():
        is_script = name.endswith(".py") and b"class Wrapper" in content
        if not is_script and not name.endswith("models/model.json"):
            continue
        for operator, text in (script_slices if is_script else graph_slices)(content.decode()):
            if operator not in seen:
                seen.add(operator)
                case = out / f"slice_{len(seen)}"
                shutil.copytree(model.with_name("test_data_set_0"), case / "test_data_set_0")
                with zipfile.ZipFile(case / model.name, "w") as archive:
                    for entry, data in (entries | {name: text.encode()}).items():
                        archive.writestr(entry, data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the folder that torch_cases.py wrote")
    parser.add_argument("out", type=Path, help="a new folder, for the small cases and their slices")
    arguments = parser.parse_args()
    seen: set[str] = set()
    for number, model in enumerate(sorted(arguments.cases.rglob("model.pt*"))):
        if model.stat().st_size <= LARGEST_ARCHIVE:
            shutil.copytree(model.parent, arguments.out / f"whole_{number}")
            cut(model, arguments.out, seen)


if __name__ == "__main__":
    main()
