"""What users of command lines, glog and terminals expect."""

import os
import pty
import re
import shlex
from pathlib import Path

import pytest
from support import ROOT, finish, first_line, khop, khop_error, khop_json, output, spawn

SAMPLE = ["--seeds", "1,2,3", "--fanout", "5,3"]


def test_the_version_is_that_of_the_project(generated, cluster):
    version = re.search(r"project\(khop VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert khop("--version") == f"khop {version}\n"
    assert cluster(generated, 1).stats()[0]["version"] == version


def test_every_command_has_help_with_an_example_of_its_own_flags():
    overview = khop("--help")
    commands = re.findall(r"(?m)^  (\w+)  ", overview.split("SUBCOMMANDS:")[1])
    assert {"import", "serve", "stats", "train"} < set(commands)
    assert "Example:" in overview
    for command, process in [(each, spawn("khop", each, "--help")) for each in commands]:
        flags, example = output(process).split("Example:")
        words = shlex.split(example)
        name, *arguments = words[words.index("khop") + 1 :]
        assert name == command
        assert {word for word in arguments if word.startswith("--")} <= set(flags.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("stat", "there is no command 'stat'; did you mean stats?"),
        ("sevre graph --shard 0/2", "there is no command 'sevre'; did you mean serve?"),
        ("xyzzy", "there is no command 'xyzzy' (see `khop --help`)"),
        ("--verison", "there is no flag --verison; did you mean --version?"),
        ("stats --trakcer t", "there is no flag --trakcer; did you mean --tracker?"),
        ("serve g --tracker t --metric=0", "there is no flag --metric; did you mean --metrics?"),
        ("sample --grpah g --seeds 1 --fanout 2", "no flag --grpah; did you mean --graph?"),
        ("bench --graph g -threads 2", "there is no flag -threads; did you mean --threads?"),
        ("import x --out g --undirectd", "did you mean --undirected?"),
        ("run g --weight_decay 0", "did you mean --weight-decay?"),
        ("run g --batch-size 8", "did you mean --global-batch-size?"),
        ("info g --xyzzy", "there is no flag --xyzzy (see `khop info --help`)"),
        ("info g extra", "not expected: extra"),
    ],
)
def test_a_mistyped_word(words, message):
    assert message in khop_error(*words.split(), status=2)


def test_the_tracker_may_come_from_the_environment(generated, start, monkeypatch):
    assert "give --tracker, or set KHOP_TRACKER" in khop_error("stats", status=2)
    monkeypatch.setenv("KHOP_TRACKER", "tracker")
    first_line(start("khop", "serve", generated))
    expected = khop("sample", "--graph", generated, *SAMPLE)
    assert khop_json("stats")["total"]["requests"] == 0
    assert khop("sample", "--local-shards", "none", *SAMPLE) == expected
    assert khop_json("stats")["total"]["requests"] > 0
    script = "import khop; print(khop.connect().num_nodes)"
    assert output(spawn("python", "-c", script)) == "3000\n"

    monkeypatch.setenv("KHOP_TRACKER", "own")
    khop("train", "--serve", generated, "--max-steps", 1, "--no-eval")
    assert Path("own").is_dir()

    monkeypatch.setenv("KHOP_TRACKER", "ftp://tracker")
    assert "KHOP_TRACKER: 'ftp://tracker' is not a tracker" in khop_error("stats", status=2)
    assert khop_json("stats", "--tracker", "tracker")["fully_served"]
    assert khop("sample", "--graph", generated, *SAMPLE) == expected


@pytest.fixture
def log_of_a_server(generated, start):
    """Its standard error, after a client with the token and one without."""

    def serve(**variables):
        token = {"KHOP_TOKEN": "0123456789abcdef"}
        server = start("khop", "serve", generated, "--tracker", "tracker", env=token | variables)
        first_line(server)
        khop("sample", "--tracker", "tracker", "--local-shards", "none", *SAMPLE, env=token)
        assert finish(spawn("khop", "stats", "--tracker", "tracker")).returncode == 1
        server.terminate()
        log = finish(server).stderr
        assert token["KHOP_TOKEN"] not in log
        return log

    return serve


def test_a_server_logs_more_with_each_level(log_of_a_server):
    assert log_of_a_server() == ""
    log = log_of_a_server(GLOG_v=1)
    refusal = "refused /khop.rpc.Shard/Describe: the token is missing"
    assert all(words in log for words in ("serving shard 0/1", refusal, "sample call", "stopping"))
    assert "sample from" not in log
    calls = re.findall(r"(\w+) from ipv\S+ took \S+ ms: OK", log_of_a_server(GLOG_v=2))
    assert calls == ["find", "sample", "sample", "gather"]
    assert log_of_a_server(GLOG_v=2, GLOG_minloglevel=1) == ""
    modules = re.findall(r" (\w+)\.cc:", log_of_a_server(GLOG_vmodule="shard_server=1"))
    assert set(modules) == {"shard_server"}


def test_logs_go_where_glog_is_told(log_of_a_server):
    def is_in_file(folder):
        return "serving shard" in Path(folder, "khop.INFO").read_text()

    assert log_of_a_server(GLOG_v=1, GLOG_log_dir="new/logs") == ""
    assert is_in_file("new/logs")
    assert "serving" in log_of_a_server(GLOG_v=1, GLOG_log_dir="both", GLOG_alsologtostderr=1)
    assert is_in_file("both")
    assert "serving" in log_of_a_server(GLOG_v=1, GLOG_log_dir="unused", GLOG_logtostderr=1)
    assert not Path("unused").exists()
    Path("file").touch()
    assert "GLOG_log_dir: cannot create" in khop_error("info", "g", env={"GLOG_log_dir": "file"})


def test_a_tracker_logs_who_comes_and_goes(generated, start):
    tracker = start("khop", "tracker", env={"GLOG_v": 1})
    server = start("khop", "serve", generated, "--tracker", first_line(tracker))
    address = first_line(server).split()[-1]
    server.terminate()
    output(server)
    tracker.terminate()
    log = finish(tracker).stderr
    assert re.search(rf"server (\w+) listed shard 0/1 at {address}\n.*server \1 withdrew", log)


def shown_until(last_words, start, *command, on_terminal):
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    process = start("khop", *command, stdout=writer, stderr=writer, env={"TERM": "xterm-256color"})
    os.close(writer)
    shown = b""
    with os.fdopen(reader, "rb", buffering=0) as screen:
        while last_words.encode() not in shown:
            shown += (more := screen.read(4096))
            assert more, shown
        process.terminate()
    finish(process)
    return shown


@pytest.mark.parametrize("on_terminal", [False, True])
def test_only_a_terminal_gets_escapes(on_terminal, generated, cluster, start):
    tracker = cluster(generated, 1).tracker
    for last_words, *command in (
        ("chunks ", "import", generated.parent, "--out", "graph"),
        ("serving", "serve", generated, "--tracker", "other", "--stage", "stage"),
        ("p99", "stats", "--tracker", tracker, "--watch"),
        ("saved", "train", "--graph", generated, "--epochs", 1),
    ):
        shown = shown_until(last_words, start, *command, on_terminal=on_terminal)
        assert (b"\x1b" in shown, b"\r" in shown) == (on_terminal, on_terminal), command
