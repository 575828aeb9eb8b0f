"""./dev on a machine without an installer, against a stand-in for micromamba's release page."""

import functools
import hashlib
import http.server
import os
import re
import shutil
import threading

import pytest
from support import ROOT, finish, output, spawn, unsanitized

STAND_IN = b"""#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
printf '#!/bin/sh\\necho from the environment\\n' > "$2/bin/installed"
chmod +x "$2/bin/installed"
"""
BASICS = "bash cat chmod curl cut dirname flock mkdir mv rm sha256sum tail touch uname wget"


@pytest.fixture
def release(tmp_path):
    (tmp_path / "micromamba").write_bytes(STAND_IN)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def dev(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in filter(None, map(shutil.which, BASICS.split())):
        (tmp_path / "bin" / tool.rpartition(os.sep)[2]).symlink_to(tool)

    def run(url, content=STAND_IN):
        variables = {
            "PATH": tmp_path / "bin",
            "XDG_CACHE_HOME": tmp_path / "cache",
            "no_proxy": "127.0.0.1",
            "KHOP_MICROMAMBA_URL": url,
            "KHOP_MICROMAMBA_SHA256": hashlib.sha256(content).hexdigest(),
        }
        return finish(spawn(ROOT / "dev", "exec", "installed", env=variables))

    return run


def test_it_fetches_micromamba_once_and_says_so(dev, release):
    first, second = dev(f"{release}/micromamba"), dev(f"{release}/gone")
    assert "found no micromamba, mamba or conda" in first.stderr
    assert first.stdout == second.stdout == "from the environment\n"
    assert second.stderr == ""


def test_it_does_not_run_a_download_with_another_checksum(dev, release, tmp_path):
    result = dev(f"{release}/micromamba", content=b"another")
    assert result.returncode == 1
    assert "does not have the pinned checksum" in result.stderr
    assert not list(tmp_path.glob("cache/khop/env-*/bin"))


def test_it_explains_a_failed_download(dev, release):
    result = dev(f"{release}/gone")
    assert result.returncode == 1
    assert "install micromamba, mamba or conda" in result.stderr


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_it_prefers_an_installer_that_is_there(installer, dev, release, tmp_path):
    (tmp_path / "bin" / installer).write_bytes(STAND_IN)
    (tmp_path / "bin" / installer).chmod(0o755)
    assert dev(f"{release}/gone").stdout == "from the environment\n"


@unsanitized("the demo builds and runs the ordinary commands")
def test_the_demo_trains_and_ends_with_the_servers_statistics():
    text = output(spawn(ROOT / "dev", "demo"))
    *_, heading, first, second = text.splitlines()
    assert "test loss" in text
    assert heading.endswith("requests  sampled edges")
    assert all(row.split()[2] == "serving" and row.split()[-2] != "0" for row in (first, second))


def test_the_cuda_environment_pins_what_the_other_does():
    cpu, cuda = (
        dict(re.findall(r"(?m)^  - ([\w-]+)=(\S+)", (ROOT / name).read_text()))
        for name in ("environment.yml", "environment-cuda.yml")
    )
    shared = cpu.keys() & cuda.keys()
    assert {"gxx", "libarrow", "libgrpc"} < shared
    assert {name: cuda[name] for name in shared} == {name: cpu[name] for name in shared}
