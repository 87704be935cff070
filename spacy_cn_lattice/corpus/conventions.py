"""The options that settle what a JSON file or a table leaves in doubt."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError

ROLES = ("records", "text", "spans", "start", "end", "label", "name", "tags")
ENDS = ("exclusive", "inclusive")
OFFSETS = ("chars", "utf16", "bytes", "from-1", "tokens")


class Conventions(NamedTuple):
    keys: Mapping[str, str]  # the key that has each role
    ends: str | None
    offsets: str | None
    tags: Mapping[str, str]  # the name of each number


def make_conventions(
    keys: Mapping[str, str] | str | None = None,
    ends: str | None = None,
    offsets: str | None = None,
    tags: Sequence[str] | str | None = None,
) -> Conventions:
    """A string is as a command takes it: `text=content,label=type`, or `O,B-PER,I-PER`."""
    if isinstance(keys, str):
        keys = {role: key for role, _, key in (part.partition("=") for part in _split(keys))}
    for role, key in (keys or {}).items():
        if role not in ROLES or not key:
            raise InputError(
                f"`keys` has {role!r}. Write ROLE=KEY, as in text=content, where "
                f"the role is one of {', '.join(ROLES)}."
            )
    for name, value, choices in (("ends", ends, ENDS), ("offsets", offsets, OFFSETS)):
        if value and value not in choices:
            raise InputError(f"Unknown `{name}` {value!r}. Choose from {', '.join(choices)}.")
    names = _split(tags) if isinstance(tags, str) else tags or ()
    numbered = {str(number): name for number, name in enumerate(names)}
    return Conventions(keys or {}, ends or None, offsets or None, numbered)


def _split(listed: str) -> list[str]:
    return [part.strip() for part in re.split("[,，]", listed)] if listed.strip() else []
