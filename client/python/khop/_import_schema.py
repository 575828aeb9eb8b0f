"""Writes the schema file of a typed graph."""

import collections
import re
from typing import Any

from khop._import_keywords import Keywords, Part, words_of


def schema_text(parts: dict[Part, Keywords]) -> str:
    """A relation keeps its name unless another has it too, and is then `source__name__dest`."""
    uses = collections.Counter(part[1] for part in parts if isinstance(part, tuple))
    lines = []
    for part, flags in parts.items():
        if isinstance(part, str):
            lines += _section("nodes", part, flags)
        elif part is not None:
            name = part[1] if uses[part[1]] == 1 else "__".join(part)
            lines += _section("edges", name, {"from": part[0], "to": part[2], **flags})
    return "\n".join(lines)


def _section(kind: str, name: str, flags: Keywords) -> list[str]:
    settings = (f"{flag} = {_value(value)}" for flag, value in flags.items())
    return [f"[{kind}.{_quoted(name)}]", *settings, ""]


def _value(value: Any) -> str:
    words = [_quoted(word) for word in words_of(value) or ["none"]]
    return words[0] if len(words) == 1 else f"[{', '.join(words)}]"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda odd: f"\\u{ord(odd[0]):04x}", text) + '"'
