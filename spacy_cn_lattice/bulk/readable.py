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
    """Return one line. Brackets nest as spans do; the text that two cross in is shown in each."""
    parts, reached = [], 0
    opened: list[ScoredMention] = []

    def write(shown: str) -> None:
        shown = printable(shown)
        if colour and opened and shown:
            label = opened[-1].label
            other = _COLOURS[zlib.crc32(label.encode(errors="replace")) % len(_COLOURS)]
            shown = typer.style(shown, fg=_USUAL.get(label, other), bold=True)
        parts.append(shown)

    # What is written for the innermost open mention goes out in one piece, in its colour.
    held = ""
    for mention in [*sorted(mentions, key=lambda m: (m.start, -m.end)), None]:
        while opened and (mention is None or mention.end > opened[-1].end):
            write(f"{held}{text[reached : opened[-1].end]} {opened[-1].label}]")
            held, reached = "", opened.pop().end
        write(held + text[reached : mention.start if mention else None])
        if mention:
            held, reached = "[", mention.start
            opened.append(mention)
    return "".join([*parts, "\n"])
