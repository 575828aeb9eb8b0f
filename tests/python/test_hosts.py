"""Two hosts with addresses of their own, as network namespaces inside a user namespace."""

import json
import os
import shutil
import sys
import time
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
PEER = [sys.executable, Path(__file__).with_name("grpc_peer.py")]
HOLD = ["--net", "--uts", "--mount", "sh", "-c", "echo ready; exec sleep infinity"]


@dataclass
class Host:
    address: str
    holder: int

    def command(self, *words):
        enter = ["nsenter", "--target", self.holder, "--user", "--net", "--uts", "--mount"]
        return [*enter, "--preserve-credentials", "env", "--chdir", Path.cwd(), *words]

    def ip(self, words):
        return output(spawn(*self.command(IP, *words.split())))

    def take_name(self, name, known):
        """`known` becomes all the names that this host can resolve, beside localhost."""
        table = Path(f"hosts-of-{name}").absolute()
        lines = [f"{address} {each}\n" for each, address in known.items()]
        table.write_text("".join(["127.0.0.1 localhost\n", *lines]))
        output(spawn(*self.command("mount", "--bind", table, "/etc/hosts")))
        rename = f"import socket; socket.sethostname({name!r})"
        output(spawn(*self.command(sys.executable, "-c", rename)))


def link(hosts, name, network):
    hosts[0].ip(f"link add name {name} type veth peer name {name} netns {hosts[1].holder}")
    for number, host in enumerate(hosts, 1):
        host.ip(f"address add {network}.{number}/24 dev {name}")
        host.ip(f"link set {name} up")
    wait_until(lambda: all("state UP" in host.ip(f"link show {name}") for host in hosts))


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
    link((first, second), "wire", "10.77.0")
    for host in (first, second):
        host.ip("link set lo up")
    return first, second


@pytest.fixture
def credentials(tmp_path, monkeypatch):
    khop("credentials", tmp_path / "credentials")
    monkeypatch.setenv("KHOP_CREDENTIALS", str(tmp_path / "credentials"))


@pytest.fixture
def tracker(kind, hosts, credentials, start, tmp_path):
    if kind == "file":
        return tmp_path / "tracker"
    return first_line(start(*hosts[0].command("khop", "tracker", "--listen", "0.0.0.0")))


def torchrun(master, node_rank):
    place = ["--nnodes", 2, "--node-rank", node_rank, "--master-addr", master]
    return ["torchrun", *place, "--nproc-per-node", 1, "--no-python", "khop", "train"]


TRAINING = ["--epochs", 3, "--threads", 1, "--local-shards", "none"]


def assert_trained_as_on_one_host(graph, training=TRAINING):
    khop("run", graph, "--trainers", 2, *training, "--out", "local", "--credentials", "")
    expected = result_of(Path("local"))["weights_sha256"][0]
    assert result_of(Path("run"))["weights_sha256"] == [expected] * 2


def test_two_hosts_whose_names_mean_loopback_train_over_tls(hosts, tracker, generated, start):
    hosts[0].take_name("host0", {"host0": "127.0.1.1", "host1": hosts[1].address})
    hosts[1].take_name("host1", {"host0": hosts[0].address, "host1": "127.0.1.1"})
    tracker = str(tracker).replace(hosts[0].address, "host0")
    for shard, host in enumerate(hosts):
        serve = ["khop", "serve", generated, "--shard", f"{shard}/2", "--tracker", tracker]
        assert host.address in first_line(start(*host.command(*serve, "--listen", "0.0.0.0")))
    flags = ["--tracker", tracker, *TRAINING, "--out", "run"]
    nodes = [start(*host.command(*torchrun("host0", i), *flags)) for i, host in enumerate(hosts)]
    for node in nodes:
        output(node)
    stats = output(spawn(*hosts[1].command("khop", "stats", "--tracker", tracker, "--json")))
    assert [server["requests"] > 0 for server in json.loads(stats)["servers"]] == [True, True]
    stranger = hosts[1].command("khop", "stats", "--tracker", tracker, "--credentials", "")
    assert finish(spawn(*stranger)).returncode == 1
    assert_trained_as_on_one_host(generated)


def test_one_command_a_host_serves_and_trains_with_names_that_mean_nothing(
    hosts, tracker, generated, start
):
    for number, host in enumerate(hosts):
        host.take_name(f"host{number}", {})
    flags = ["--serve", generated, "--listen", "0.0.0.0", "--tracker", tracker, *TRAINING]
    nodes = [
        start(*host.command(*torchrun(hosts[0].address, i), *flags, "--out", "run"))
        for i, host in enumerate(hosts)
    ]
    for node in nodes:
        output(node)
    assert_trained_as_on_one_host(generated)


def test_two_hosts_outlast_a_cut_link_to_a_server(hosts, credentials, generated, start):
    # The ranks' own link stays up.
    link(hosts, "storage", "10.78.0")
    for shard, host in enumerate(hosts):
        serve = ["khop", "serve", generated, "--shard", f"{shard}/2", "--tracker", "tracker"]
        first_line(start(*host.command(*serve, "--listen", f"10.78.0.{shard + 1}")))
    training = ["--epochs", 60, "--threads", 1, "--local-shards", "none", "--cache-size", 0]
    command = ["khop", "train", "--tracker", "tracker", *training, "--out", "run"]
    ranks = [
        start(*host.command(*command), env=rank_variables(rank, 2, 29500, hosts[0].address))
        for rank, host in enumerate(hosts)
    ]
    assert first_line(ranks[0]).startswith("epoch")
    hosts[1].ip("link set storage down")
    time.sleep(3)
    assert [rank.poll() for rank in ranks] == [None, None]
    assert len(Path("run/log.jsonl").read_text().splitlines()) < 60
    hosts[1].ip("link set storage up")
    for rank in ranks:
        output(rank)
    assert_trained_as_on_one_host(generated, training)


def test_listening_beyond_loopback_takes_credentials_or_insecure(hosts, generated, start):
    def on_first(*arguments, **options):
        return start(*hosts[0].command("khop", *arguments), **options)

    serve = ["serve", generated, "--tracker", "tracker"]
    train = ["train", "--serve", generated, "--tracker", "tracker"]
    for command, address in ((["tracker"], "::"), (serve, hosts[0].address), (train, "0.0.0.0")):
        line = error(on_first(*command, "--listen", address))
        assert f"will not listen on {address}: " in line
        assert "`khop credentials DIR`" in line
        assert "--insecure" in line
    beyond = ["--listen", "0.0.0.0", "--insecure"]
    token = {"KHOP_TOKEN": "0123456789abcdef"}
    assert "a token needs TLS" in error(on_first("tracker", *beyond, env=token))

    tracker = first_line(on_first("tracker", *beyond))
    first_line(on_first("serve", generated, "--tracker", tracker, *beyond))
    assert "serving" in output(spawn(*hosts[1].command("khop", "stats", "--tracker", tracker)))


def test_a_token_without_tls_never_leaves_loopback(hosts, start):
    # A name that only looks like a loopback address.
    hosts[1].take_name("host1", {"127.example": hosts[0].address})

    def ask(tracker):
        stats = hosts[1].command("khop", "stats", "--tracker", tracker)
        return error(spawn(*stats, env={"KHOP_TOKEN": "0123456789abcdef"}))

    for host, address, is_sent in (
        (hosts[1], "127.0.0.1", True),
        (hosts[0], hosts[0].address, False),
    ):
        listener = start(*host.command(*PEER, "listen", address, "."))
        tracker = first_line(listener)
        ask(tracker)
        assert first_line(listener) == str(is_sent)
    assert "no tracker answers" in ask(tracker.replace(hosts[0].address, "127.example"))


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
