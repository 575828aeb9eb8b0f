import fcntl
import os
import re
import resource
import shutil
import signal
import stat
from pathlib import Path

import pytest
from support import error, finish, first_line, khop, khop_error, khop_json, kill, spawn, wait_until

STAGE = Path("stage")
SAMPLE = ["--seeds", "1,2,3,500", "--fanout", "5,3"]


@pytest.fixture
def graph(generated):
    return Path(shutil.copytree(generated, "graph"))


def command(graph, shard="0/1", tracker="tracker"):
    return ["serve", graph, "--shard", shard, "--tracker", tracker, "--stage", STAGE]


def outcome(server):
    """The chunks copied and reused, and where."""
    first_line(server)
    words = re.fullmatch(r"copied (\d+) .* reused (\d+) in (.*)\n", server.stdout.readline())
    return int(words[1]), int(words[2]), Path(words[3])


def content(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def test_a_server_copies_only_its_shard_and_then_needs_no_original(graph, generated, start):
    own = {"manifest", *(f"chunk-{i:04}" for i in range(32, 64))}
    copied, reused, copy = outcome(start("khop", *command(graph, "1/2")))
    assert (copied, reused) == (32, 0)
    assert content(copy) == {name: (graph / name).read_bytes() for name in own}
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    outcome(start("khop", *command(graph, "0/2")))
    for file in graph.iterdir():
        file.write_bytes(b"")

    expected = khop("sample", "--graph", generated, *SAMPLE)
    assert khop("sample", "--tracker", "tracker", *SAMPLE) == expected
    servers = khop_json("stats", "--tracker", "tracker")["servers"]
    assert [(each["graph"], each["requests"]) for each in servers] == [
        (str(copy.absolute()), 0)
    ] * 2
    assert khop("sample", "--tracker", "tracker", "--local-shards", "none", *SAMPLE) == expected


def test_good_chunks_are_reused_and_others_replaced(graph, start):
    first = start("khop", *command(graph))
    *_, copy = outcome(first)
    kill(first)
    kept = (copy / "chunk-0000").stat().st_ino
    flip_a_bit(copy / "chunk-0001")
    flip_a_bit(copy / "manifest")
    os.truncate(copy / "chunk-0002", 100)
    (copy / "chunk-0003").unlink()
    copy.chmod(0o777)
    assert outcome(start("khop", *command(graph))) == (3, 61, copy)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    assert content(copy) == content(graph)
    assert (copy / "chunk-0000").stat().st_ino == kept


def test_servers_of_two_graphs_share_a_folder_with_other_files(generated, awkward, start):
    others = [STAGE / name for name in ("manifest", "chunk-0000", f"drafts-{0:016}/notes")]
    for file in others:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    places = [(generated, shard) for shard in ("0/2", "1/2", "0/2", "0/1")] + [(awkward, "0/1")]
    servers = [start("khop", *command(g, shard, g.parent.name)) for g, shard in places]
    copies = [outcome(server)[2] for server in servers]
    assert [content(copy) for copy in copies] == [content(graph) for graph, _ in places]
    assert [file.read_text() for file in others] == ["mine"] * 3


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_server_that_is_stopped_half_way_leaves_a_start_for_the_next(ending, graph, start):
    # Its log fills the pipe, which holds it before the last chunk.
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    server = start("khop", *command(graph), env={"GLOG_v": 1}, stderr=writer)
    os.close(writer)
    wait_until(lambda: list(STAGE.glob("*/chunk-0003")))
    server.send_signal(ending)
    with os.fdopen(reader) as log:
        log.read()
    ended = finish(server)
    assert (ended.returncode, ended.stdout) == (-ending if ending == signal.SIGKILL else 0, "")
    assert len(list(STAGE.glob("*/drafts-*"))) == (ending == signal.SIGKILL)
    copied, reused, copy = outcome(start("khop", *command(graph)))
    assert copied > 0
    assert reused >= 4
    assert content(copy) == content(graph)


def test_a_damaged_original_is_named_and_not_staged(graph):
    flip_a_bit(graph / "chunk-0005")
    assert "graph/chunk-0005 is damaged" in khop_error(*command(graph))
    assert sorted(file.name for file in STAGE.glob("*/*")) == [f"chunk-{i:04}" for i in range(5)]


def test_a_write_that_fails_leaves_no_part(graph):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    line = khop_error(*command(graph), preexec_fn=limit)
    assert re.match("khop: cannot stage shard 0/1 in stage: .*File too large", line)
    assert not list(STAGE.glob("*/*"))


def test_a_disk_that_is_too_small(graph):
    STAGE.mkdir()
    mount = f'mount -t tmpfs -o size=64k none {STAGE} && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if finish(spawn(*on_small_disk, "true")).returncode != 0:
        pytest.skip("cannot mount a small disk here")
    needed = sum(file.stat().st_size for file in graph.glob("chunk-*"))
    line = error(spawn(*on_small_disk, "khop", *command(graph)))
    assert f"it needs {needed} more bytes, and the disk has 65536; free some space" in line


def test_a_link_in_place_of_its_folder_is_not_followed(graph):
    name = f"khop-{os.geteuid()}-{khop_json('info', graph)['fingerprint']}"
    STAGE.mkdir()
    Path("elsewhere").mkdir()
    (STAGE / name).symlink_to("../elsewhere")
    assert f"{name} is not a folder of this user" in khop_error(*command(graph))
    assert not list(Path("elsewhere").iterdir())


def test_a_file_is_no_stage(graph):
    STAGE.write_text("mine")
    assert "cannot create the folder stage" in khop_error(*command(graph))
    assert STAGE.read_text() == "mine"
