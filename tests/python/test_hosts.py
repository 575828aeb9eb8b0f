"""Two hosts with addresses of their own, as network namespaces inside a user namespace."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import (
    error,
    finish,
    first_line,
    khop,
    output,
    rank_variables,
    result_of,
    spawn,
    wait_until,
)

IP = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
HOLD = ["--net", "sh", "-c", "echo ready; exec sleep infinity"]


@dataclass
class Host:
    address: str
    holder: int

    def command(self, *words):
        enter = ["nsenter", "--target", self.holder, "--user", "--net", "--preserve-credentials"]
        return [*enter, *words]

    def ip(self, words):
        return output(spawn(*self.command(IP, *words.split())))


def require_namespaces():
    tools = IP and shutil.which("unshare") and shutil.which("nsenter")
    trial = ["unshare", "--map-root-user", "--net", IP, "link", "add", "type", "veth"]
    if not tools or finish(spawn(*trial)).returncode != 0:
        give_up = pytest.fail if os.environ.get("KHOP_REQUIRE_NAMESPACES") else pytest.skip
        give_up("cannot make network namespaces here; that takes unshare, nsenter and ip")


@pytest.fixture
def hosts(start):
    require_namespaces()

    def hold(address, *command):
        holder = start(*command, *HOLD)
        first_line(holder)
        return Host(address, holder.pid)

    first = hold("10.77.0.1", "unshare", "--map-root-user")
    second = hold("10.77.0.2", *first.command("unshare"))
    first.ip(f"link add name wire type veth peer name wire netns {second.holder}")
    for host in (first, second):
        host.ip(f"address add {host.address}/24 dev wire")
        host.ip("link set wire up")
        host.ip("link set lo up")
    wait_until(lambda: all("state UP" in host.ip("link show wire") for host in (first, second)))
    return first, second


@pytest.fixture
def tracker(kind, hosts, start, tmp_path):
    if kind == "file":
        return tmp_path / "tracker"
    return first_line(start(*hosts[0].command("khop", "tracker", "--listen", "0.0.0.0")))


def torchrun(hosts, node_rank, nodes=2):
    place = ["--nnodes", nodes, "--node-rank", node_rank, "--master-addr", hosts[0].address]
    return ["torchrun", *place, "--nproc-per-node", 1, "--no-python", "khop", "train"]


TRAINING = ["--epochs", 3, "--threads", 1, "--local-shards", "none"]


def assert_trained_as_on_one_host(graph):
    khop("run", graph, "--trainers", 2, *TRAINING, "--out", "local")
    expected = result_of(Path("local"))["weights_sha256"][0]
    assert result_of(Path("run"))["weights_sha256"] == [expected] * 2


def test_two_hosts_train_together_under_torchrun(hosts, tracker, generated, start):
    for shard, host in enumerate(hosts):
        serve = ["khop", "serve", generated, "--shard", f"{shard}/2", "--tracker", tracker]
        assert host.address in first_line(start(*host.command(*serve, "--listen", "0.0.0.0")))
    flags = ["--tracker", tracker, *TRAINING, "--out", "run"]
    nodes = [start(*host.command(*torchrun(hosts, i), *flags)) for i, host in enumerate(hosts)]
    for node in nodes:
        output(node)
    table = output(spawn(*hosts[1].command("khop", "stats", "--tracker", tracker)))
    assert [line.split()[-2] != "0" for line in table.splitlines()[1:]] == [True, True]
    assert_trained_as_on_one_host(generated)


def test_one_command_a_host_serves_and_trains(hosts, tracker, generated, start):
    flags = ["--serve", generated, "--listen", "0.0.0.0", "--tracker", tracker, *TRAINING]
    nodes = [
        start(*host.command(*torchrun(hosts, i), *flags, "--out", "run"))
        for i, host in enumerate(hosts)
    ]
    for node in nodes:
        output(node)
    assert_trained_as_on_one_host(generated)


def test_a_loopback_server_on_another_host_is_named(hosts, tracker, generated, start):
    first_line(start(*hosts[0].command("khop", "serve", generated, "--tracker", tracker)))
    line = error(start(*hosts[1].command("khop", "train", "--tracker", tracker)))
    assert "published the loopback address 127.0.0.1" in line
    assert "--listen" in line


def test_two_hosts_that_both_claim_rank_zero(hosts, generated, start):
    variables = rank_variables(0, 2, 29500, hosts[0].address)
    command = ["khop", "train", "--graph", generated]
    for process in [start(*host.command(*command), env=variables) for host in hosts]:
        assert "two processes claim rank 0" in error(process)
