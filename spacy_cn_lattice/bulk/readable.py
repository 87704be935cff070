"""Tagged text for a person to read: each entity in brackets, with its label."""

import zlib
from collections.abc import Iterable

import typer

from ..textio.lines import printable
from ..types import ScoredMention

_COLOURS = ("red", "green", "blue", "magenta", "cyan", "yellow")
_USUAL = {
    **{"PER": "red", "LOC": "green", "ORG": "blue"},
    **{"DATE": "magenta", "TIME": "magenta", "MONEY": "yellow", "PERCENT": "cyan"},
}


def show_mentions(text: str, mentions: Iterable[ScoredMention], *, colour: bool) -> str:
    """Return one line. Where spans overlap, the text that they share is shown in each."""
    parts, reached = [], 0
    for start, end, label, _ in mentions:
        shown = printable(f"[{text[start:end]} {label}]")
        if colour:
            other = _COLOURS[zlib.crc32(label.encode(errors="replace")) % len(_COLOURS)]
            shown = typer.style(shown, fg=_USUAL.get(label, other), bold=True)
        parts += [printable(text[reached:start]), shown]
        reached = max(reached, end)
    return "".join([*parts, printable(text[reached:]), "\n"])
