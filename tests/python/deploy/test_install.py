"""`cmake --install`, and the quick checks of the packages. deploy/check-packages has the slow."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, error, finish, first_line, khop, khop_json, output, spawn, unsanitized

BUILD = Path(shutil.which("khop")).parents[1]
COMPILER = {"CXX": shutil.which("c++")}


def install(*components):
    """Into a folder that is then moved."""
    for component in components:
        output(spawn("cmake", "--install", BUILD, "--prefix", "first", "--component", component))
    return Path("first").rename("moved prefix").absolute()


@unsanitized("the example would link instrumented libraries without their runtime")
def test_a_program_finds_the_client_and_samples_over_tls(generated, cluster, monkeypatch):
    prefix = install("client")
    assert [path.name for path in (prefix / "include").iterdir()] == ["khop"]
    for file in (prefix / "lib/cmake/khop").iterdir():
        for place in (ROOT, os.environ["CONDA_PREFIX"], Path("first").absolute()):
            assert str(place) not in file.read_text()
    for header in (prefix / "include").rglob("*.h"):
        for name in re.findall(r'#include "(?!absl/)(.*)"', header.read_text()):
            assert (prefix / "include" / name).is_file()
    output(spawn("protoc", "-I", prefix / "share/khop", "--python_out=.", "proto/shard.proto"))

    configure = ["-S", ROOT / "examples/cpp", "-B", "example", "-G", "Ninja"]
    output(spawn("cmake", *configure, f"-DCMAKE_PREFIX_PATH={prefix}", env=COMPILER))
    output(spawn("cmake", "--build", "example"))
    khop("credentials", "credentials")
    monkeypatch.setenv("KHOP_CREDENTIALS", "credentials")
    batches = output(spawn("example/count_batches", cluster(generated, 2).tracker)).splitlines()
    # Its 3,000 vertices, 1,024 at a time.
    assert len(batches) == 3
    stored = khop_json("info", generated)
    for vertices, edges in (map(int, batch.split()) for batch in batches):
        assert 1024 < vertices <= stored["nodes"]["node"] < edges


def test_the_server_installs_alone_and_loads_no_arrow_or_libtorch(generated, start):
    (command,) = (path for path in install("server").rglob("*") if path.is_file())
    libraries = output(spawn("ldd", command))
    assert "libgrpc" in libraries
    assert not re.search("libarrow|libtorch|libpython|not found", libraries)
    assert "serving" in first_line(start(command, "serve", generated, "--tracker", "tracker"))
    assert "`khop train` needs " in error(spawn(command, "train", "--graph", generated))


def test_the_server_is_configured_without_arrow_or_libtorch():
    flags = ["-DKHOP_BUILD_IMPORT=OFF", "-DKHOP_BUILD_PYTHON=OFF"]
    output(spawn("cmake", "-S", ROOT, "-B", "out", "-G", "Ninja", *flags, env=COMPILER))
    steps = output(spawn("ninja", "-C", "out", "-t", "commands"))
    assert "-o bin/khop " in steps
    assert not re.search("libarrow|libtorch|include/torch|/ingest/", steps)
    assert not re.search("(?m)^(Arrow|Parquet|METIS)_", Path("out/CMakeCache.txt").read_text())


def test_the_installed_python_package_runs_the_installed_commands():
    prefix = install("server", "import", "trainer", "python")
    (package,) = prefix.glob("lib/python*/site-packages/khop")
    assert (package / "_core.pyi").is_file()
    assert (package / "py.typed").is_file()
    variables = {"PYTHONPATH": package.parent, "PATH": "/nowhere"}
    where = "from khop._commands import COMMAND; print(COMMAND.resolve())"
    assert output(spawn(sys.executable, "-c", where, env=variables)) == f"{prefix}/bin/khop\n"

    launcher = shutil.copy(ROOT / "client/python/launcher.py", "launcher")

    def launch(*arguments):
        output(spawn(sys.executable, launcher, *arguments, env=variables))

    launch("generate", "tables", "--nodes", 500)
    launch("import", "tables", "--out", "graph")
    launch("run", "graph", "--servers", 2, "--local-shards", "none", "--epochs", 1, "--out", "run")
    assert Path("run/result.json").exists()


@pytest.mark.parametrize("has_grpc", [False, True])
def test_pip_outside_the_environment_says_what_to_do(has_grpc):
    Path("other/conda-meta").mkdir(parents=True)
    if has_grpc:
        Path("other/conda-meta/libgrpc-1.78.1-h0_0.json").touch()
    pip = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-index", "--no-deps"]
    result = finish(spawn(*pip, ROOT, env={"CONDA_PREFIX": Path("other").absolute()}))
    assert result.returncode == 1
    assert "micromamba env create --file environment.yml" in result.stderr
    assert "libarrow" in result.stderr
    assert ("libgrpc" in result.stderr) != has_grpc
    assert "compiler identification" not in result.stderr


def test_the_recipe_pins_the_libraries_of_the_environment():
    environment = (ROOT / "environment.yml").read_text().replace("pytorch=", "libtorch=")
    pins = dict(re.findall(r"(?m)^  - ([\w-]+)=([\d.]+)", environment))
    libraries = re.findall(r"- ([\w-]+)=", re.search("# Libraries[^#]*", environment)[0])
    recipe = (ROOT / "deploy/conda/recipe.yaml").read_text().replace("- pytorch ", "- libtorch ")
    pinned = set(re.findall(r"- ([\w-]+) ([\d.]+)\.\*", recipe))
    assert pinned == {(name, pins[name]) for name in [*libraries, "python"]}
    assert (
        f'cxx_compiler_version: ["{pins["gxx"]}"]'
        in (ROOT / "deploy/conda/variants.yaml").read_text()
    )
