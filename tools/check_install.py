"""Installs Onward into a temporary Maven repository, and uses it from outside the checkout as the manual says.

JAVA_HOME must name a JDK 25.
"""

import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import manual
from manual import ROOT, blocks, run, tool

MOST_BYTES = 10_000_000
MOST_LINES = 10
SHAPES = 6
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>app</artifactId>
  <version>1</version>
  <properties><maven.compiler.release>25</maven.compiler.release></properties>
  <dependencies>{dependency}</dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.5.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.16.0</version></plugin>
    <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.11.0</version></plugin>
  </plugins></build>
</project>
"""


def borrow_repository(folder: Path) -> Path:
    """A repository that shares the user's downloads, but not their Onward."""
    repository = folder / "repository"
    (repository / "dev").mkdir(parents=True)
    own = Path.home() / ".m2" / "repository"
    for group in [*own.glob("*"), *own.glob("dev/*")]:
        name = group.relative_to(own)
        if name not in (Path("dev"), Path("dev/onward")):
            (repository / name).symlink_to(group)
    return repository


def check_jars(repository: Path, library: Path, archive: Path) -> None:
    size = sum(jar.stat().st_size for jar in library.iterdir())
    print(f"The library and its dependencies take {size / 1e6:.1f} MB")
    assert size < MOST_BYTES
    for jar in [*library.iterdir(), *archive.rglob("*.jar")]:
        native = [name for name in zipfile.ZipFile(jar).namelist() if re.search(r"\.(so|dll|dylib|jnilib|exe)$", name)]
        assert not native, f"{jar.name} holds {native}"
    for artifact, page in ("core", "Model"), ("formats", "Npy"), ("vision", "Detector"):
        for kind, suffix in ("sources", "java"), ("javadoc", "html"):
            (jar,) = repository.glob(f"dev/onward/onward-{artifact}/*/*-{kind}.jar")
            names = zipfile.ZipFile(jar).namelist()
            assert any(name.endswith(f"/{page}.{suffix}") for name in names)
            assert kind == "sources" or not any(re.search("/(ir|onnx|decode)/", name) for name in names)


def check_project(project: Path, repository: Path, folder: Path) -> Path:
    """Builds the README's program and runs it in a folder that has the examples. Returns the folder of its jars."""
    (dependency,), (program,) = blocks("README.md", "xml"), blocks("README.md", "java")
    assert blocks("docs/api.md", "xml") == [dependency] and len(program.splitlines()) <= MOST_LINES
    sources = project / "src/main/java"
    sources.mkdir(parents=True)
    (project / "pom.xml").write_text(POM.format(dependency=dependency))
    (sources / "App.java").write_text(program)
    maven = ["mvn", "--batch-mode", f"-Dmaven.repo.local={repository}", "compile"]
    run(*maven, "dependency:copy-dependencies", cwd=project)
    library, classes = project / "target/dependency", project / "target/classes"
    flags = re.findall(r"\| Class path \| `(.*?)`", (ROOT / "docs/api.md").read_text())[0].split()
    found = run(tool("java"), *flags, "--class-path", f"{classes}:{library}/*", "App", cwd=folder)
    assert found.count("Detection[") == SHAPES, found

    # A module's classes need a package, which a file without a class cannot have.
    imports, main = program.split("\n\n", 1)
    (sources / "App.java").unlink()
    (sources / "app").mkdir()
    (sources / "app/App.java").write_text(f"package app; import module java.base; {imports} class App {{ {main} }}")
    (sources / "module-info.java").write_text("module app { requires dev.onward; }")
    shutil.rmtree(classes)
    run(*maven, cwd=project)
    options = [*manual.module_flags(), "--illegal-native-access=deny", "--module-path", f"{classes}:{library}"]
    assert run(tool("java"), *options, "--module", "app/app.App", cwd=folder) == found
    return library


def spark_class_path(repository: Path, folder: Path) -> str:
    """Installs onward-spark as its page says. It is built last, so the listing that remains is its own."""
    listing = folder / "spark-class-path"
    install = blocks("docs/spark.md", "sh")[0].splitlines()[0].split()
    listed = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
    run(*install, "--batch-mode", f"-Dmaven.repo.local={repository}", *listed, cwd=ROOT)
    (jar,) = repository.glob("dev/onward/onward-spark/*/*[0-9T].jar")
    return f"{jar}:{listing.read_text()}"


def unpack(version: str, folder: Path) -> Path:
    """Returns the archive's folder, whose path has a space."""
    with tarfile.open(ROOT / f"onward-cli/target/onward-{version}.tar.gz") as packed:
        packed.extractall(folder / "an archive", filter="tar")
        files = {member.name for member in packed if member.isfile()}
    zipped = zipfile.ZipFile(ROOT / f"onward-cli/target/onward-{version}.zip")
    assert {entry.filename for entry in zipped.filelist if not entry.is_dir()} == files
    return folder / "an archive" / f"onward-{version}"


def check_command(version: str, folder: Path) -> None:
    assert run("sh", "-c", blocks("README.md", "sh")[0], cwd=folder).count("[") == SHAPES
    assert (folder / "found.png").exists()
    assert run("./onward", "--version", cwd=folder).startswith(f"Onward {version}\n")
    tab = "source <(./onward completion); COMP_WORDS=(onward serve --ba); COMP_CWORD=2; COMP_LINE=${COMP_WORDS[*]}"
    assert run("bash", "-c", f"{tab}; _complete_onward; echo $COMPREPLY", cwd=folder) == "--batch\n"


def main() -> None:
    os.environ.setdefault("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
    with tempfile.TemporaryDirectory() as name:
        temporary = Path(name)
        repository = borrow_repository(temporary)
        report = run(ROOT / "install", f"-Dmaven.repo.local={repository}", cwd=temporary)
        version = re.findall(r"dev\.onward:onward:(\S+),", report)[0]
        archive = unpack(version, temporary)
        folder = temporary / "elsewhere"
        shutil.copytree(archive / "examples", folder / "examples")
        (folder / "onward").symlink_to(archive / "bin/onward")
        check_command(version, folder)
        library = check_project(temporary / "project", repository, folder)
        check_jars(repository, library, archive)
        manual.check_java(library, folder)
        manual.check_spark(spark_class_path(repository, temporary), folder)
        manual.check_quoted_sources()
        manual.check_exports(archive / "bin/onward", folder)
        manual.check_serving(folder)


if __name__ == "__main__":
    main()
