"""Runs a container's command on one of the hosts, with the mounts that its runtime would make."""

import json
import shlex
from pathlib import Path

from support import ROOT, output, spawn

DEPLOY = ROOT / "deploy"
TRAINING = ["--epochs", 2, "--threads", 1, "--local-shards", "none"]
# It would mean something to a shell, to Kubernetes, to YAML and to systemd.
ODD_NAME = "a $(POD_IP) $$ ${HOME} `b`; \"c\" 'd' #e: %i"


def tool(*command, **options):
    # The first call installs the tools.
    return output(spawn(ROOT / "dev", "tool", *command, **options), patience=900)


def confined(host, command, mounts):
    """`mounts` are (folder, target, is read-only). All else is read-only."""
    steps = [["mount", "-t", "tmpfs", "tmpfs", "/srv"]]
    for folder, target, is_read_only in mounts:
        # The checkout and the test's own files may lie in the real one.
        if target == "/tmp":
            target = "/srv/tmp"
            steps.append(["export", f"TMPDIR={target}"])
        steps.append(["mkdir", "-p", target])
        steps.append(["mount", "-o", "bind,ro" if is_read_only else "bind", folder, target])
    steps += [["mount", "-o", "remount,bind,ro", root] for root in ("/srv", "/")]
    script = "; ".join(shlex.join(map(str, step)) for step in steps)
    return host.command("unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh", *command)


def folder(name):
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name).absolute()


def assert_trained_through(host, tracker, credentials, run, shards):
    """Two ranks have finished, each shard was asked, and a stranger is refused."""
    first, second = json.loads((run / "result.json").read_text())["weights_sha256"]
    assert first == second
    stats = host.command("khop", "stats", "--tracker", tracker, "--json", "--credentials")
    servers = json.loads(output(spawn(*stats, credentials)))["servers"]
    assert {server["shard"] for server in servers if server["requests"]} == set(range(shards))
    stranger = spawn(*stats, "")
    assert "needs TLS" in stranger.communicate()[1]
    return servers
