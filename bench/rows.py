"""The rows of a printed table, of which the first is its heading."""

from collections.abc import Iterator

Rows = Iterator[list[str]]
VERSUS = ["Work", "khop", "Peer", "Ratio"]


def shown(value: float, unit: str) -> str:
    return f"{value:,.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"


def versus(work: str, ours: float, peer: str, theirs: float, unit: str) -> list[str]:
    return [work, shown(ours, unit), f"{peer} {shown(theirs, unit)}", f"{ours / theirs:.3g}"]


def speed_up(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    """Of two times in seconds."""
    return [*versus(work, ours, peer, theirs, " s")[:-1], f"{theirs / ours:.3g}"]


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"
