"""Finds the `khop` command, and turns its failures into exceptions."""

import errno
import os
import signal
from pathlib import Path

COMMAND = Path(__file__).parent / "bin" / "khop"

# The command's status tells no causes apart, but its last line ends with the system's own words
# or with one of these.
_ERRNO_OF_ENDING = {f": {os.strerror(number)}": number for number in errno.errorcode}
_KIND_OF_PHRASE: dict[str, type[Exception]] = {
    " already holds a graph;": FileExistsError,
    " exists and is not a stored graph;": FileExistsError,
    "replacing the graph would delete ": FileExistsError,
    " is not a stored graph;": FileNotFoundError,
}


def messages_in(output: bytes) -> list[str]:
    """The command's own lines, without its name and without what libraries logged."""
    lines = os.fsdecode(output).split("\n")
    return [line.removeprefix("khop: ") for line in lines if line.startswith("khop: ")]


def failure(who: str, status: int, output: bytes) -> Exception:
    """What to raise for a process that ended with this `returncode` and this output."""
    messages = messages_in(output)
    if status <= 0 or not messages:
        end = f"exited with status {status}"
        if status < 0:
            end = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return ChildProcessError(f"{who} {end}\n{os.fsdecode(output)}".strip())
    message = messages[-1].partition(" (see `khop ")[0]
    if message == "out of memory":
        return MemoryError(f"{who} ran out of memory")
    for ending, number in _ERRNO_OF_ENDING.items():
        if message.endswith(ending):
            return OSError(number, message)
    kinds = (kind for phrase, kind in _KIND_OF_PHRASE.items() if phrase in message)
    return next(kinds, ValueError)(message)
