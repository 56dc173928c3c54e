"""Runs the manual's examples against an installed Onward. check_install.py calls it.

A word after a block's language changes what is done: `java gpu` is only compiled, and `java source` must stand in
Onward's sources. A comment after `IO.println(...);` is what that line must print.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUN_PAGES = ["docs/api.md", "docs/migrating.md"]
# These have fragments, which use the names below without making them.
COMPILED_PAGES = ["docs/images.md", "docs/pytorch.md", "docs/reliability.md"]
GIVEN = "Model model; Path file; Image image; " + "".join(
    f"Tensor {name}; " for name in ("input", "cat", "dog", "leftChunk", "rightChunk")
)


def blocks(page: str, language: str) -> list[str]:
    found = re.findall(r"^ *```([^\n]*)\n(.*?)^ *```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(text) for label, text in found if label == language]


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, env=env, text=True, capture_output=True, timeout=900)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def tool(name: str) -> Path:
    return Path(os.environ["JAVA_HOME"], "bin", name)


def module_flags() -> list[str]:
    return re.findall(r"\| Module path \| `(.*?)`", (ROOT / "docs/api.md").read_text())


def check_java(jars: Path, folder: Path) -> None:
    """On the module path, so that an example cannot use what is not exported."""
    running = [text for page in RUN_PAGES for text in blocks(page, "java")]
    others = [text for page in [*RUN_PAGES, "README.md"] for text in blocks(page, "java gpu")]
    others += [text for page in COMPILED_PAGES for text in blocks(page, "java")]
    packages = re.findall(r"^\| `(dev\.onward[\w.]*)` \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    source = [f"import {package}.*;" for package in packages]
    source += [f"void example{n}() throws Exception {{\n{text}}}" for n, text in enumerate(running + others)]
    source += [GIVEN, "void main() throws Exception {", *(f"example{n}();" for n in range(len(running))), "}"]
    (folder / "Manual.java").write_text("\n".join(source))
    options = ["--module-path", str(jars), "--add-modules", "dev.onward", *module_flags()]
    printed = run(tool("java"), *options, "--illegal-native-access=deny", "Manual.java", cwd=folder).splitlines()
    expected = re.findall(r"IO\.println\(.*\); // (.*)", "".join(running))
    assert expected and [line for line in printed if line in expected] == expected, (printed, expected)


def check_spark(class_path: str, folder: Path) -> None:
    """Compiles the page's fragments. The module's own tests run the like on a cluster."""
    examples = blocks("docs/spark.md", "java")
    assert examples
    source = ["import dev.onward.spark.*;", "import org.apache.spark.sql.*;", "SparkSession spark; Dataset<Row> rows;"]
    source += [f"void example{n}() {{\n{text}}}" for n, text in enumerate(examples)]
    (folder / "SparkManual.java").write_text("\n".join([*source, "void main() {}"]))
    run(tool("javac"), "-proc:none", "--class-path", class_path, "SparkManual.java", cwd=folder)


def check_quoted_sources() -> None:
    sources = " ".join(" ".join(path.read_text().split()) for path in ROOT.glob("onward-*/src/main/**/*.java"))
    quotes = blocks("docs/adding-an-operator.md", "java source")
    assert quotes
    for quote in quotes:
        assert " ".join(quote.split()) in sources, f"no source file holds {quote}"


def check_exports(onward: Path, folder: Path) -> None:
    environment = os.environ | {"PATH": f"{onward.parent}{os.pathsep}{os.environ['PATH']}"}
    script = "\n".join(blocks("docs/formats.md", "python"))
    assert "assert_allclose" in script
    run(sys.executable, "-c", script, cwd=folder, env=environment)


def check_serving(folder: Path) -> None:
    """On a free port, since something else may listen on the manual's."""
    start, call = blocks("docs/serving.md", "sh")[:2]
    command = ["sh", "-c", f"exec {start.strip()} --port 0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            port = server.stdout.readline().split(":")[2].strip()
            assert '"data":[1.0,1.0,1.0,1.0]' in run("sh", "-c", call.replace("8000", port), cwd=folder)
            (client,) = blocks("docs/serving.md", "python")
            assert run(sys.executable, "-c", client.replace("8000", port), cwd=folder).startswith("(1, ")
        finally:
            server.terminate()
