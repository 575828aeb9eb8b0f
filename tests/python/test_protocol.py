"""Runs what docs/protocol.md prints, in a folder that has only the .proto files."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, finish, khop, khop_json, output, spawn

PAGE = (ROOT / "docs" / "protocol.md").read_text()
LOOK_AROUND, SAMPLE, RUN_SCRIPT = re.findall(r"(?s)```sh\n(.*?)```", PAGE)
[SCRIPT] = re.findall(r"(?s)```python\n(.*?)```", PAGE)
REFLECTION, PROTO_FILES, CREDENTIALS = re.findall(r"(?m)^\| `(-.*?)` \|", PAGE)
[EXPORT_TOKEN] = re.findall(r"`(export TOKEN=.*?)`", PAGE)


@pytest.fixture(autouse=True)
def _proto_files(_own_folder):
    Path("proto").mkdir()
    for file in (ROOT / "proto").glob("*.proto"):
        shutil.copy(file, "proto")


def with_grpcurl(commands, **variables):
    return spawn(ROOT / "dev", "tool", "bash", "-euo", "pipefail", "-c", commands, env=variables)


def assert_grpcurl_samples(graph, setup="", **variables):
    seen = output(with_grpcurl(setup + LOOK_AROUND, **variables))
    assert {"khop.rpc.Shard", "grpc.health.v1.Health", '"SERVING"'} <= set(seen.split())
    [hop] = khop_json("sample", "--graph", graph, "--seeds", 7, "--fanout", 5)["hops"]
    assert len(hop) == 5
    sampled = output(with_grpcurl(setup + SAMPLE, **variables))
    assert [[int(source), 7] for source in sampled.split()] == hop


@pytest.mark.parametrize("flags", [REFLECTION, PROTO_FILES], ids=["reflection", "files"])
def test_grpcurl_samples(flags, generated, cluster):
    [server] = cluster(generated, 1).stats()
    assert_grpcurl_samples(generated, FLAGS=flags, SERVER=server["address"])


def test_reflection_needs_the_credentials(generated, cluster, monkeypatch):
    khop("credentials", "credentials")
    monkeypatch.setenv("KHOP_CREDENTIALS", "credentials")
    served = cluster(generated, 1, "rpc")
    server, tracker = served.stats()[0]["address"], served.tracker.removeprefix("grpc://")
    flags = CREDENTIALS.replace("$KHOP_CREDENTIALS", "credentials")
    assert_grpcurl_samples(generated, EXPORT_TOKEN + "\n", FLAGS=flags, SERVER=server)
    for address in (server, tracker):
        for own, refusal in ((REFLECTION, "needs TLS"), (flags, "the token is wrong")):
            variables = {"FLAGS": own, "SERVER": address, "TOKEN": "Bearer 0123456789abcdef"}
            refused = finish(with_grpcurl(LOOK_AROUND, **variables))
            assert (refused.returncode, refused.stdout) == (1, "")
            assert refusal in refused.stderr


def test_the_tracker_has_reflection_and_health(generated, cluster):
    served = cluster(generated, 2, "rpc")
    commands = LOOK_AROUND + "grpcurl $FLAGS $SERVER khop.rpc.Tracker/List"
    address = served.tracker.removeprefix("grpc://")
    seen = output(with_grpcurl(commands, FLAGS=REFLECTION, SERVER=address))
    assert {"khop.rpc.Tracker", '"SERVING"'} <= set(seen.split())
    assert all(f'"{server["address"]}"' in seen for server in served.stats())


def test_the_grpcio_script_samples_from_three_servers(generated, cluster):
    served = cluster(generated, 3)
    Path("sample.py").write_text(SCRIPT)
    addresses = " ".join(server["address"] for server in served.stats())
    printed = output(spawn("bash", "-ec", RUN_SCRIPT, env={"SERVERS": addresses, "PYTHONPATH": ""}))
    expected = khop_json("sample", "--graph", generated, "--seeds", "1,2,3", "--fanout", "5,3")
    assert json.loads(printed) == expected
    served.assert_every_server_answered()
