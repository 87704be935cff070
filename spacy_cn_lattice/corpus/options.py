"""How a corpus's files are to be read."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError

ROLES = ("records", "text", "spans", "start", "end", "label", "name", "tags")
ENDS = ("exclusive", "inclusive")
OFFSETS = ("chars", "utf16", "bytes", "from-1", "tokens")


class Options(NamedTuple):
    """`read_corpus` describes them."""

    format: str | None = None
    encoding: str = "utf-8"
    join: str = ""
    strict: bool = False
    keys: Mapping[str, str] = {}  # the key that has each role
    ends: str | None = None
    offsets: str | None = None
    tags: Mapping[str, str] = {}  # the name of each number


def parse_keys(keys: Mapping[str, str] | str | None) -> Mapping[str, str]:
    """A string is as a command takes it: `text=content,label=type`."""
    if isinstance(keys, str):
        keys = {role: key for role, _, key in (part.partition("=") for part in _split(keys))}
    for role, key in (keys or {}).items():
        if role not in ROLES or not key:
            raise InputError(
                f"`keys` has {role!r}. Write ROLE=KEY, as in text=content, where the role is one "
                f"of {', '.join(ROLES)}."
            )
    return keys or {}


def parse_tags(tags: Sequence[str] | str | None) -> Mapping[str, str]:
    names = _split(tags) if isinstance(tags, str) else tags or ()
    return {str(number): name for number, name in enumerate(names)}


def _split(listed: str) -> list[str]:
    return [part.strip() for part in re.split("[,，]", listed)] if listed.strip() else []
