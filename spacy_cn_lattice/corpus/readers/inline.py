"""Entities that are marked in running text, one text a line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...types import Record
from ..offsets import RawSpan
from ..records import make_record
from ..report import Finding
from ..source import SourceFile, quote


class Markup(NamedTuple):
    """The label is the group of the opening mark, of the closing one, or of both."""

    example: str
    opening: str
    closing: str
    plain: str = "(?!)"  # text that only looks like a mark


_LABEL = r"[^\W\d][\w./-]{0,63}"
YEDDA = Markup("[@text#LABEL*]", r"\[[@$]", r"#([^#\[\]*]*)\*\]", r"\[[@$][^\[\]]*(?<!\*)\]")
_MARKUPS = [
    YEDDA,
    Markup("{{LABEL:text}}", rf"\{{\{{ ?({_LABEL})[:：]", r"\}\}"),
    Markup("<LABEL>text</LABEL>", rf"<({_LABEL})>", rf"</({_LABEL})>"),
    Markup("{text|LABEL}", r"\{", rf"\|({_LABEL})\}}", r"\{[^{}|]*\}"),
    Markup("[text](LABEL)", r"\[", r"\]\(([^\W\d][\w-]{0,63})\)", r"\[[^\[\]]*\](?!\()"),
]


def find_markup(lines: Sequence[str]) -> Markup | None:
    def count(markup: Markup) -> int:
        return sum(all(re.search(m, s) for m in (markup.opening, markup.closing)) for s in lines)

    best = max(_MARKUPS, key=count)
    return best if count(best) else None


def read(source: SourceFile, markup: Markup | None = None) -> Iterator[Record]:
    if not (markup := markup or find_markup(source.head)):
        known = ", ".join(known.example for known in _MARKUPS)
        remedy = f"Mark them as one of {known}. Or correct the `format`."
        raise source.error(None, f"no entity is marked in its first lines. {remedy}")
    source.announce("yedda" if markup is YEDDA else f"inline ({markup.example})")
    closed = {label for _, line in source.lines() for label in re.findall(markup.closing, line)}
    for number, line in source.filled_lines():
        yield _read_line(source, number, line.rstrip(" \t"), markup, closed)


def _read_line(
    source: SourceFile, number: int, line: str, markup: Markup, closed: set[str]
) -> Record:
    pairs, cuts = _pair_marks(source, number, line, markup, closed), {}
    pieces, reached, length = [], 0, 0
    for start, end in sorted(mark.span() for pair in pairs for mark in pair):
        pieces.append(line[reached:start])
        cuts[start] = length = length + start - reached
        reached = end
    text, spans, unknown = "".join([*pieces, line[reached:]]), [], []
    for opening, closing in pairs:
        start, end = cuts[opening.start()], cuts[closing.start()]
        label = _get_label(opening) or _get_label(closing)
        if opening[0] == "[$":
            source.note(Finding.SUGGESTED, number, f"{label} {quote(text[start:end])}")
            unknown.append((start, end))
        else:
            spans.append(RawSpan(start, end, label, number))
    return make_record(source, number, text, spans, unknown)


def _pair_marks(
    source: SourceFile, number: int, line: str, markup: Markup, closed: set[str]
) -> list[tuple[re.Match, re.Match]]:
    """A mark that could be ordinary text stays text if it has no partner. Any other is an error."""
    has_spares = len(re.findall(markup.opening, line)) > len(re.findall(markup.closing, line))
    plain = markup.plain if has_spares else "(?!)"
    pattern = f"(?P<plain>{plain})|(?P<opening>{markup.opening})|(?P<closing>{markup.closing})"
    pairs, opened = [], []
    for mark in re.finditer(pattern, line):
        # A tag such as <br>, which nothing in the file closes, is text.
        is_lone_tag = mark[0].startswith("<") and _get_label(mark) not in closed
        if mark.lastgroup == "opening" and not is_lone_tag:
            opened.append(mark)
        elif mark.lastgroup == "closing":
            if opened and len({_get_label(opened[-1]), _get_label(mark)} - {""}) <= 1:
                pairs.append((opened.pop(), mark))
            elif mark[0] != "}}":
                remedy = f"Write it as {markup.example}."
                raise source.error(number, f"{mark[0]} closes nothing. {remedy}")
    if left := [mark for mark in opened if len(mark[0]) > 1]:
        shown = quote(line[left[0].start() :])
        raise source.error(number, f"{shown} is never closed. Write it as {markup.example}.")
    return pairs


def _get_label(mark: re.Match) -> str:
    """Of the groups that took part, the first is the whole mark, and any other is its label."""
    return "".join([group for group in mark.groups() if group is not None][1:])
