"""Who gets in, and what the others are told."""

import contextlib
import ipaddress
import json
import os
import pickle
import re
import select
import shutil
import signal
import socket
import stat
import sys
from pathlib import Path

import pytest
from support import (
    PATIENCE,
    ROOT,
    Cluster,
    finish,
    first_line,
    free_port,
    khop,
    khop_error,
    khop_json,
    kill,
    output,
    spawn,
    wait_until,
)

import khop as package

PEER = [sys.executable, Path(__file__).with_name("grpc_peer.py")]
HEALTH = "/grpc.health.v1.Health/Check"
SERVING, NOT_SERVING = "0801", "0802"
CLIENT = ["client.crt", "client.key"]
SERVER = ["server.crt", "server.key"]
SAMPLE = ["--seeds", "1,2,2999", "--fanout", "5,5"]
LAST_YEARS = ["-not_before", "20200101000000Z", "-not_after", "20210101000000Z"]


def methods_of(service):
    names = re.findall(r"rpc (\w+)\(", (ROOT / "proto" / f"{service.lower()}.proto").read_text())
    assert len(names) >= 3
    return [f"/khop.rpc.{service}/{name}" for name in names]


def call(address, folder, *methods):
    return json.loads(output(spawn(*PEER, "call", address, folder, *methods)))


def assemble(folder, *files):
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    return folder


def certify(stem, issuer, *flags, name="khop-server"):
    """Makes STEM.crt and STEM.key as a user with an authority of their own would."""
    command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={Path(stem).name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-keyout", f"{stem}.key", "-out", f"{stem}.crt"]
    if issuer:
        command += ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"]
    output(spawn(*command, "-addext", f"subjectAltName=DNS:{name}", *flags))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """`whole` is the cluster's folder, `client` its clients' part, and the rest are amiss."""
    root = tmp_path_factory.mktemp("credentials")
    for name in ("whole", "other"):
        khop("credentials", root / name)
    mixes = {
        "client": (["ca.crt", "token", *CLIENT], []),
        "no-token": (["ca.crt", *CLIENT], []),
        "wrong-token": (["ca.crt", *CLIENT], ["token"]),
        "no-certificate": (["ca.crt", "token"], []),
        "foreign-certificate": (["ca.crt", "token"], CLIENT),
        "foreign-authority": (["token", *CLIENT], ["ca.crt"]),
        "token-only": (["token"], []),
        "nothing": ([], []),
    }
    for name, (own, other) in mixes.items():
        files = [root / "whole" / each for each in own] + [root / "other" / each for each in other]
        assemble(root / name, *files)
    return root


@pytest.fixture(scope="module")
def secured(folders, generated):
    """A server that is listed with an RPC tracker, and one that is listed in a folder."""
    with contextlib.ExitStack() as stack:

        def start(*command):
            process = spawn(*command, "--credentials", folders / "whole")
            stack.callback(kill, process)
            return process

        trackers = {"rpc": first_line(start("khop", "tracker")), "file": folders / "tracker"}
        clusters = {kind: Cluster(start, generated, 1, uri) for kind, uri in trackers.items()}
        for each in clusters.values():
            each.address = each.serve(0)
        yield clusters


def services_of(cluster):
    return {"Shard": cluster.address, "Tracker": cluster.tracker.removeprefix("grpc://")}


REFUSALS = {
    "no-token": "the token is missing; ",
    "wrong-token": "the token is wrong; ",
    "no-certificate": "the client certificate is missing; ",
    "foreign-certificate": "the client certificate is not trusted (",
    "token-only": "the server needs TLS and the client does not use it; ",
    "nothing": "the server needs TLS and the client does not use it; ",
}
ALL_REFUSALS = REFUSALS | {"foreign-authority": "the server certificate is not trusted ("}


def flag_for(folders, name):
    return ["--credentials", "" if name == "nothing" else folders / name]


@pytest.mark.parametrize("case", REFUSALS)
def test_every_call_but_the_health_check_is_refused(case, folders, secured):
    for service, address in services_of(secured["rpc"]).items():
        results = call(address, folders / case, HEALTH, *methods_of(service))
        assert results.pop(HEALTH) == ["OK", SERVING]
        for code, message in results.values():
            assert code == "UNAUTHENTICATED"
            assert message.startswith(REFUSALS[case])


def test_the_clients_part_opens_every_call(folders, secured):
    for service, address in services_of(secured["rpc"]).items():
        methods = [each for each in methods_of(service) if "Publish" not in each]
        codes = {code for code, _ in call(address, folders / "client", *methods).values()}
        # An empty request names no graph.
        assert {"OK"} <= codes <= {"OK", "FAILED_PRECONDITION", "INVALID_ARGUMENT"}


@pytest.mark.parametrize("case", ALL_REFUSALS)
def test_commands_pass_on_a_trackers_refusal(case, folders, secured):
    tracker = secured["rpc"].tracker
    for command in (["stats"], ["sample", *SAMPLE]):
        line = khop_error(*command, "--tracker", tracker, *flag_for(folders, case))
        assert f"the tracker at {tracker.removeprefix('grpc://')}: {ALL_REFUSALS[case]}" in line


@pytest.mark.parametrize("case", ALL_REFUSALS)
def test_commands_pass_on_a_servers_refusal(case, folders, secured):
    flags = ["--tracker", secured["file"].tracker, *flag_for(folders, case)]
    for command in (["stats"], ["sample", *SAMPLE, "--timeout", 1]):
        line = khop_error(*command, *flags)
        assert secured["file"].address in line
        assert ALL_REFUSALS[case] in line
    shown = finish(spawn("khop", "stats", *flags))
    assert " refusing" in shown.stdout
    assert "khop serve" not in shown.stderr


def test_a_server_that_the_tracker_refuses_does_not_start(folders, secured, generated):
    serve = ["serve", generated, "--tracker", secured["rpc"].tracker]
    assert "needs TLS" in khop_error(*serve)
    assert "certificate is not trusted" in khop_error(*serve, *flag_for(folders, "other"))
    wrong = {"KHOP_TOKEN": "0123456789abcdef"}
    assert "token is wrong" in khop_error(*serve, *flag_for(folders, "whole"), env=wrong)


def test_a_server_says_why_a_later_tracker_refuses_it(folders, generated, start):
    address = f"127.0.0.1:{free_port()}"
    server = start("khop", "serve", generated, "--tracker", f"grpc://{address}")
    assert select.select([server.stderr], [], [], PATIENCE)[0]
    assert "no tracker answers" in server.stderr.readline()
    first_line(start("khop", "tracker", "--listen", address, *flag_for(folders, "whole")))
    assert select.select([server.stderr], [], [], PATIENCE)[0]
    assert "needs TLS" in server.stderr.readline()


def test_tls_on_the_clients_side_only(folders, start):
    tracker = first_line(start("khop", "tracker"))
    line = khop_error("stats", "--tracker", tracker, *flag_for(folders, "client"))
    assert "the client uses TLS and the server does not; " in line


@pytest.mark.parametrize("case", ["client", "nothing"])
def test_a_frozen_or_dead_tracker_is_no_refusal(case, folders, start):
    process = start("khop", "tracker", *flag_for(folders, "whole"))
    command = ["stats", "--tracker", first_line(process), *flag_for(folders, case)]
    process.send_signal(signal.SIGSTOP)
    assert "no tracker answers" in khop_error(*command)
    kill(process)
    assert "no tracker answers" in khop_error(*command)


@pytest.mark.parametrize("case", ["client", "nothing"])
def test_a_tracker_that_dies_in_the_handshake_is_no_refusal(case, folders, start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        tracker = f"grpc://127.0.0.1:{listener.getsockname()[1]}"
        client = start("khop", "stats", "--tracker", tracker, *flag_for(folders, case))
        with listener.accept()[0] as connection:
            assert connection.recv(1)
    assert "no tracker answers" in finish(client).stderr


def test_silent_connections_keep_nobody_out(folders, secured):
    host, port = services_of(secured["rpc"])["Tracker"].split(":")
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection((host, port))) for _ in range(300)]
        flags = ["--tracker", secured["rpc"].tracker, *flag_for(folders, "client")]
        assert khop_json("stats", *flags)["servers"][0]["state"] == "serving"
        silent[0].settimeout(PATIENCE)
        assert silent[0].recv(1) == b""


@pytest.mark.parametrize(
    ("kept", "admitted", "refused"),
    [(["token"], "no-certificate", "no-token"), (CLIENT, "no-token", "no-certificate")],
)
def test_a_token_or_a_certificate_alone(kept, admitted, refused, folders, start):
    own = assemble(Path("own"), *(folders / "whole" / each for each in ["ca.crt", *SERVER, *kept]))
    address = first_line(start("khop", "tracker", "--credentials", own)).removeprefix("grpc://")
    method = "/khop.rpc.Tracker/List"
    assert call(address, folders / admitted, method)[method] == ["OK", ""]
    assert call(address, folders / refused, method)[method][1].startswith(REFUSALS[refused])


def test_a_token_without_tls_guards_loopback(folders, generated, start):
    token = {"KHOP_TOKEN": (folders / "whole" / "token").read_text()}
    tracker = first_line(start("khop", "tracker", env=token))
    served = Cluster(lambda *command: start(*command, env=token), generated, 1, tracker)
    served.address = served.serve(0)
    assert khop("sample", *served.source, *SAMPLE, env=token)
    assert khop("stats", "--tracker", tracker.replace("127.0.0.1", "localhost"), env=token)
    for service, address in services_of(served).items():
        results = call(address, folders / "nothing", HEALTH, *methods_of(service))
        assert results.pop(HEALTH) == ["OK", SERVING]
        assert all(text.startswith("the token is missing") for _, text in results.values())
    right = token["KHOP_TOKEN"].strip()
    for wrong in (right[:-1], right + "0", right[:-1] + "x"):
        line = khop_error("stats", "--tracker", tracker, env={"KHOP_TOKEN": wrong})
        assert "the token is wrong" in line
        assert right[:16] not in line


def test_a_client_cannot_pose_as_a_server(folders, start):
    forged = assemble(Path("forged"), *(folders / "client").iterdir())
    for own, posed in zip(CLIENT, SERVER, strict=True):
        shutil.copy(forged / own, forged / posed)
    assert "unsuitable certificate purpose" in khop_error("tracker", "--credentials", forged)
    tracker = first_line(start(*PEER, "listen", "127.0.0.1", forged))
    line = khop_error("stats", "--tracker", tracker, *flag_for(folders, "client"))
    assert "the server certificate is not trusted (unsuitable certificate purpose)" in line


def test_an_authority_of_ones_own_with_an_intermediate_and_an_expired_client(start):
    certify("ca", None)
    certify("middle", "ca")
    for role in ("server", "client"):
        certify(role, "middle")
        with Path(f"{role}.crt").open("a") as chain:
            chain.write(Path("middle.crt").read_text())
    tracker = first_line(start("khop", "tracker", "--credentials", "."))
    stats = ["stats", "--tracker", tracker, "--credentials", "."]
    assert "the graph is not fully served" in khop_error(*stats)
    certify("client", "ca", *LAST_YEARS)
    assert "the client certificate has expired; " in khop_error(*stats)


@pytest.mark.parametrize(
    ("flags", "name", "message"),
    [
        (LAST_YEARS, "khop-server", "has expired; "),
        (["-not_before", "20990101000000Z", "-days", 40000], "khop-server", "is not valid yet; "),
        ([], "host0", "is not for the name khop-server; "),
    ],
)
def test_an_unfit_server_certificate(flags, name, message, start):
    certify("ca", None)
    certify("server", "ca", *flags, name=name)
    assert f"server.crt {message}" in khop_error("tracker", "--credentials", ".")
    tracker = first_line(start(*PEER, "listen", "127.0.0.1", "."))
    line = khop_error("stats", "--tracker", tracker, "--credentials", ".")
    assert f"the server certificate {message}" in line


def test_the_folder_is_private_and_never_overwritten():
    printed = khop("credentials", "new/folder", "--days", 2, umask=0)
    folder = Path("new/folder")
    files = {path.name: path.read_text() for path in folder.iterdir()}
    assert sorted(files) == sorted(["ca.crt", "token", *CLIENT, *SERVER])
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert files["token"].strip() not in printed
    check = ["openssl", "x509", "-in", folder / "server.crt", "-checkend"]
    assert [finish(spawn(*check, days * 86400)).returncode for days in (1, 3)] == [0, 1]
    assert "never overwritten" in khop_error("credentials", folder)
    assert files == {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ca.crt": None}, "ca.crt: No such file"),
        ({"ca.crt": "text"}, "ca.crt is not a PEM certificate"),
        ({"client.key": None}, "client.key: No such file"),
        ({"client.key": "text"}, "client.key is not a PEM private key"),
        ({"server.key": None}, "it is for clients only"),
        ({"token": ""}, "token does not hold a token"),
        ({"token": "short"}, "token does not hold a token"),
        ({"token": "two words of some length"}, "token does not hold a token"),
        (dict.fromkeys(["token", *CLIENT]), "would let anyone in"),
        (dict.fromkeys(["ca.crt", "token", *CLIENT, *SERVER]), "there are no credentials in own"),
    ],
)
def test_a_damaged_folder_is_named(changes, message, folders):
    own = assemble(Path("own"), *(folders / "whole").iterdir())
    for name, text in changes.items():
        (own / name).unlink() if text is None else (own / name).write_text(text)
    assert message in khop_error("tracker", "--credentials", own)


def test_a_key_of_another_folder_and_a_broken_link_are_named(folders):
    own = assemble(Path("own"), *(folders / "whole").iterdir())
    (own / "token").unlink()
    (own / "token").symlink_to("gone")
    assert "token: No such file" in khop_error("tracker", "--credentials", own)
    shutil.copy(folders / "other" / "server.key", own)
    assert "server.key is not the key of" in khop_error("tracker", "--credentials", own)


def test_a_bad_variable_is_named_and_matters_only_with_a_tracker(generated):
    variables = {"KHOP_CREDENTIALS": "absent"}
    line = khop_error("sample", "--tracker", "tracker", *SAMPLE, env=variables)
    assert "KHOP_CREDENTIALS: there are no credentials in absent" in line
    assert khop("sample", "--graph", generated, *SAMPLE, env=variables)


def test_every_client_command_works_over_tls_and_logs_no_secret(folders, secured, generated):
    source = secured["rpc"].source
    variables = {"KHOP_CREDENTIALS": folders / "client", "GRPC_VERBOSITY": "DEBUG"}
    token = (folders / "client" / "token").read_text().strip()
    printed = {}
    for command in (
        ["sample", *SAMPLE],
        ["bench", "--batches", 2, "--warm-up", 0],
        ["train", "--max-steps", 2, "--out", "run"],
        ["predict", "--run", "run", "--out", "predictions.csv"],
    ):
        result = finish(spawn("khop", *command, *source, env=variables))
        assert result.returncode == 0, result.stderr
        assert token not in result.stdout + result.stderr
        printed[command[0]] = result.stdout
    assert printed["sample"] == khop("sample", "--graph", generated, *SAMPLE)
    assert khop_json("stats", *source[:2], env=variables)["servers"][0]["requests"] > 0


def test_health_says_not_serving_while_a_server_drains(folders, generated, start):
    flag = flag_for(folders, "whole")
    tracker = start("khop", "tracker", *flag)
    served = Cluster(start, generated, 1, first_line(tracker))
    watcher = start(*PEER, "watch", served.serve(0, *flag))
    assert first_line(watcher) == SERVING
    served.servers[0].terminate()
    assert first_line(watcher) == NOT_SERVING
    kill(watcher)
    output(served.servers[0])


def test_python_connects_with_credentials(folders, secured, monkeypatch):
    tracker = secured["rpc"].tracker
    graph = package.connect(tracker, local_shards="none", credentials=folders / "client")
    pickled = pickle.dumps(graph)
    assert (folders / "client" / "token").read_bytes().strip() not in pickled
    assert len(pickle.loads(pickled).features([1, 2])) == 2
    assert graph.stats()["servers"][0]["requests"] > 0
    with pytest.raises(PermissionError, match="the token is wrong"):
        package.connect(tracker, credentials=folders / "wrong-token")
    with pytest.raises(FileNotFoundError, match="no credentials in"):
        package.connect(tracker, credentials="absent")
    monkeypatch.setenv("KHOP_CREDENTIALS", str(folders / "client"))
    assert package.connect(tracker).num_nodes == 3000
    with pytest.raises(PermissionError, match="needs TLS"):
        package.connect(tracker, credentials="")


@pytest.mark.parametrize(("name", "code"), [("whole", "UNAUTHENTICATED"), ("client", "OK")])
def test_a_local_cluster_under_the_variable(name, code, folders, generated, monkeypatch):
    monkeypatch.setenv("KHOP_CREDENTIALS", str(folders / name))
    with package.local_cluster(generated, servers=1) as cluster:
        graph = cluster.connect()
        assert len(graph.features([1, 2])) == 2
        [server] = graph.stats()["servers"]
        assert server["requests"] > 0
        method = "/khop.rpc.Shard/Describe"
        assert call(server["address"], folders / "nothing", method)[method][0] == code


def sockets_of(pid):
    """The local address of each internet socket, and whether it listens."""
    links = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(str(descriptor.readlink()))
    for table in ("tcp", "tcp6", "udp", "udp6"):
        path = Path(f"/proc/{pid}/net/{table}")
        for row in map(str.split, path.read_text().splitlines()[1:] if path.exists() else []):
            if f"socket:[{row[9]}]" in links:
                words = re.findall(".{8}", row[1].split(":")[0])
                address = ipaddress.ip_address(b"".join(bytes.fromhex(w)[::-1] for w in words))
                yield getattr(address, "ipv4_mapped", None) or address, row[3] == "0A"


ENDLESS = ["--local-shards", "none", "--epochs", 10**6, "--threads", 1]


def test_run_makes_its_own_token_and_stays_on_loopback(generated, start, tmp_path):
    command = ["khop", "run", generated, "--servers", 2, "--trainers", 2, *ENDLESS]
    process = start(*command, env={"TMPDIR": tmp_path})
    assert first_line(process).startswith("epoch")
    hint = process.stderr.readline()
    stats = hint[hint.index("stats --tracker") :].split()
    wait_until(lambda: all(server["requests"] > 0 for server in khop_json(*stats)["servers"]))
    assert "the token is missing" in khop_error(*stats[:3])
    token_file = Path(stats[-1], "token")
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    token = token_file.read_text().strip()

    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(children) == 5
    for pid in children:
        assert token not in Path(f"/proc/{pid}/cmdline").read_text()
        addresses, listens = zip(*sockets_of(pid), strict=True)
        assert any(listens)
        assert all(address.is_loopback for address in addresses)
    os.killpg(process.pid, signal.SIGINT)
    result = finish(process)
    assert token not in hint + result.stdout + result.stderr
    assert not token_file.exists()


def test_run_uses_the_credentials_that_it_is_given(folders, generated, start):
    flag = flag_for(folders, "whole")
    process = start("khop", "run", generated, *ENDLESS, *flag, env={"TMPDIR": Path.cwd()})
    assert first_line(process).startswith("epoch")
    stats = ["stats", "--tracker", process.stderr.readline().split()[-1]]
    assert khop_json(*stats, *flag)["servers"][0]["state"] == "serving"
    assert "needs TLS" in khop_error(*stats)


def test_a_trainer_takes_no_restart_of_a_tls_server_for_a_refusal(folders, generated, start):
    flag = flag_for(folders, "whole")
    served = Cluster(start, generated, 1, Path("tracker").absolute())
    trainer = start("khop", "train", "--tracker", served.tracker, *ENDLESS, *flag)

    def is_in_use():
        assert trainer.poll() is None, trainer.stderr.read()
        return khop_json("stats", "--tracker", served.tracker, *flag)["servers"][0]["requests"] > 50

    address = "127.0.0.1"
    for ending, status in [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)] * 2:
        address = served.serve(0, "--listen", address, *flag)
        wait_until(is_in_use)
        served.servers[0].send_signal(ending)
        assert finish(served.servers[0]).returncode == status
