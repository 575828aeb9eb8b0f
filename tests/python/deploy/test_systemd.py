"""The units of deploy/systemd, checked by systemd and then started as it would, on two hosts."""

import re
import shutil
from pathlib import Path

import pytest
from containers import DEPLOY, ODD_NAME, TRAINING, assert_trained_through, confined, folder
from support import finish, first_line, khop, output, rank_variables, spawn


def text_of(unit):
    text = (DEPLOY / "systemd" / unit).read_text()
    return text.replace("/opt/khop/bin/khop", shutil.which("khop"))


def command_of(unit, instance=""):
    """With the working folder's etc in place of /etc."""
    text = text_of(unit).replace("\\\n", " ").replace("/etc/", "etc/")
    text = text.replace("%i", instance).replace("%I", instance.replace("-", "/"))

    def values(key):
        return re.findall(rf"(?m)^{key}=(.*)$", text)

    credentials = folder(f"credentials of {unit}{instance}")
    for name, source in (value.split(":") for value in values("LoadCredential")):
        shutil.copy(source, credentials / name)
    lines = [f"CREDENTIALS_DIRECTORY={credentials}", *values("Environment")]
    for name in values("EnvironmentFile"):
        if not name.startswith("-") or Path(name[1:]).exists():
            lines += Path(name.removeprefix("-")).read_text().splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    command = []
    for word in values("ExecStart")[0].split():
        if re.fullmatch(r"\$\w+", word):
            command += variables.get(word[1:], "").split()
        else:
            command.append(re.sub(r"\$\{(\w+)\}", lambda name: variables[name[1]], word))
    return command


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_has_nothing_against_the_units():
    for unit in (DEPLOY / "systemd").iterdir():
        Path(unit.name).write_text(text_of(unit.name))
    units = ["./khop-server@0-2.service", "./khop-tracker.service"]
    result = finish(spawn("systemd-analyze", "verify", *units))
    assert result.returncode == 0, result.stderr
    # It only warns of a setting that it does not understand.
    assert "khop-" not in result.stdout + result.stderr


def test_the_units_serve_a_training_run(hosts, generated, start):
    credentials = folder("etc/khop/credentials")
    khop("credentials", credentials)
    Path(ODD_NAME).symlink_to(generated)
    tracker = f"grpc://{hosts[0].address}:7000"
    Path("etc/khop/khop.env").write_text(f"KHOP_GRAPH={ODD_NAME}\nKHOP_TRACKER={tracker}\n")
    own = "KHOP_LISTEN=0.0.0.0:7001\nKHOP_FLAGS=--stage /srv/cache --metrics 9464\n"
    Path("etc/khop/server-1-2.env").write_text(own)

    first_line(start(*confined(hosts[0], command_of("khop-tracker.service"), [])))
    for shard, host in enumerate(hosts):
        command = command_of("khop-server@.service", f"{shard}-2")
        first_line(start(*confined(host, command, [(folder("cache"), "/srv/cache", False)])))
    train = ["khop", "train", "--tracker", tracker, "--credentials", credentials, *TRAINING]
    ranks = [
        start(*host.command(*train, "--out", "run"), env=rank_variables(i, 2, 29500, "10.77.0.1"))
        for i, host in enumerate(hosts)
    ]
    for rank in ranks:
        output(rank)
    servers = assert_trained_through(hosts[1], tracker, credentials, Path("run"), 2)
    assert servers[1]["address"] == f"{hosts[1].address}:7001"
    assert list(Path("cache").iterdir())
