"""Child processes that end with the measurement that started them."""

import contextlib
import json
import os
import re
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Process = subprocess.Popen[str]


@contextlib.contextmanager
def running(*command: object, **variables: object) -> Iterator[Process]:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    words = list(map(str, command))
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(process: Process) -> str:
    output = process.communicate(timeout=3600)[0]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return output


def result_of(process: Process) -> Any:
    """The last line of its output, which is JSON."""
    return json.loads(output_of(process).splitlines()[-1])


def await_line(process: Process, text: str) -> None:
    assert process.stdout is not None
    if not any(text in line for line in process.stdout):
        raise RuntimeError(f"{process.args!r} ended before it printed '{text}'")


def status_bytes(pid: int, *fields: str) -> int:
    """Their sum. `getrusage` would count in the peak of the process that started this one."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(rf"(?:{'|'.join(fields)}):\s+(\d+)", status)))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
