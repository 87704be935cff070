"""The ways in which tools count offsets, and checking a span against its own text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .report import Finding
from .source import SourceFile, quote

Range = tuple[int, int]
_MAX_SLIP = 2
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class RawSpan(NamedTuple):
    """A span as a file gives it, with its text where the format carries that."""

    start: int
    end: int
    label: str
    line: int | str
    text: str | None = None


class Unit(NamedTuple):
    """What an offset counts."""

    description: str
    encoding: str | None = None  # then, its code units
    newline: int = 0  # what a line end counts as, if not as it stands
    first: int = 0


UNITS = {
    "chars": Unit("characters"),
    "utf16": Unit("UTF-16 units", "utf-16-le"),
    "crlf": Unit("characters, with two for a line end", newline=2),
    "utf16-crlf": Unit("UTF-16 units, with two for a line end", "utf-16-le", 2),
    "lf": Unit("characters, with one for a line end", newline=1),
    "bytes": Unit("UTF-8 bytes", "utf-8"),
    "from-1": Unit("characters from 1", first=1),
    "tokens": Unit("tokens"),
}
CHARS, UTF16, TOKENS = UNITS["chars"], UNITS["utf16"], UNITS["tokens"]
# One tool may count some texts in one of these, and some in another.
SLIPS = [UNITS[name] for name in ("chars", "utf16", "crlf", "utf16-crlf", "lf")]


class Passage(NamedTuple):
    text: str
    tokens: Sequence[Range] | None = None  # where the file gives the text as tokens

    def locate(self, unit: Unit, start: int, end: int) -> Range | None:
        """Return the characters from `start` to before `end`, if there are any."""
        text, tokens = self
        if unit is TOKENS:
            is_range = 0 <= start < end <= len(tokens or ())
            return (tokens[start][0], tokens[end - 1][1]) if tokens and is_range else None
        start, end = start - unit.first, end - unit.first
        if unit is not CHARS and (index := _index(text, unit)):
            start, end = index.get(start, -1), index.get(end, -1)
        return (start, end) if 0 <= start < end <= len(text) else None

    def fit(self, unit: Unit, span: RawSpan) -> Range | None:
        """Return the span's characters, if its own text is what stands there."""
        found = self.locate(unit, span.start, span.end)
        if found and span.text is not None:
            name = self.text[found[0] : found[1]]
            return found if name == span.text or squeeze(name) == squeeze(span.text) else None
        return found

    def find_near(self, unit: Unit, span: RawSpan) -> Range | None:
        """Return the nearest place of the span's own text, if its offsets are just a little off."""
        name, found = (span.text or "").strip(), []
        for shift in range(-_MAX_SLIP, _MAX_SLIP + 1) if name else ():
            first = self.locate(unit, span.start + shift, span.start + shift + 1)
            if first and self.text.startswith(name, first[0]):
                end_shift = abs(span.start + shift + len(name) - span.end)
                if end_shift <= _MAX_SLIP:
                    found.append((abs(shift) + end_shift, (first[0], first[0] + len(name))))
        found.sort()
        is_tie = len(found) > 1 and found[0][0] == found[1][0]
        return found[0][1] if found and not is_tie else None

    def explain_misfit(self, unit: Unit, span: RawSpan) -> str:
        if found := self.locate(unit, span.start, span.end):
            name = self.text[found[0] : found[1]]
            return f"the span says {quote(span.text)}, but the text at its offsets is {quote(name)}"
        return explain_range(self.text, span, unit).rpartition(". Correct")[0]


@lru_cache(maxsize=16)
def _index(text: str, unit: Unit) -> dict[int, int] | None:
    """Map the unit's offsets to characters, unless they are the same."""
    is_wide = unit.encoding == "utf-8" or (unit.encoding and _ASTRAL.search(text))
    if not is_wide and not (unit.newline and ("\r\n" if unit.newline == 1 else "\n") in text):
        return None
    encoding = unit.encoding or "utf-32-le"
    size = len(" ".encode(encoding))
    index, offset = {0: 0}, 0
    for char in re.finditer("\r?\n|." if unit.newline else ".", text, re.DOTALL):
        width = unit.newline * char[0].endswith("\n")
        offset += width or len(char[0].encode(encoding, "surrogatepass")) // size
        index[offset] = char.end()
    return index


def squeeze(text: str) -> str:
    """Tools trim a span's own text, and write a line end in it as a space or as `\\n`."""
    return re.sub(r"\s|\\n", "", text)


def place_spans(
    source: SourceFile, passage: Passage, spans: Sequence[RawSpan], units: Sequence[Unit]
) -> list[RawSpan | None]:
    """Count in the first unit, or in another that all the spans' own texts prove.

    A span whose own text is neither at its offsets nor beside them gives None.
    """
    for unit in units if all(span.text for span in spans) else units[:1]:
        if all(ranges := [passage.fit(unit, span) for span in spans]):
            break
    else:
        unit = units[0]
        ranges = [passage.fit(unit, span) for span in spans]
    pairs = list(zip(spans, ranges, strict=True))
    if unit is not TOKENS and any(found and found != span[:2] for span, found in pairs):
        source.note(Finding.RECOUNTED, spans[0].line, quote(passage.text))
    placed = []
    for span, found in pairs:
        if not found and span.text is None:
            raise source.error(span.line, explain_range(passage.text, span, unit))
        if not found and (found := passage.find_near(unit, span)):
            source.note(Finding.MOVED, span.line, passage.explain_misfit(unit, span))
        placed.append(span._replace(start=found[0], end=found[1], text=None) if found else None)
    return placed


def excuse_misfits(
    source: SourceFile, passage: Passage, unit: Unit, spans: Sequence[RawSpan]
) -> list[Range]:
    """Report them, and return all that they may have meant: their offsets, and their texts."""
    ranges: list[Range] = []
    for span in spans:
        source.note(Finding.MISFIT, span.line, passage.explain_misfit(unit, span))
        ranges += filter(None, [passage.locate(unit, span.start, span.end)])
    for name in {span.text or "" for span in spans}:
        ranges += find_occurrences(passage.text, name)
    return ranges


def mark_names(
    source: SourceFile, text: str, names: Sequence[RawSpan]
) -> tuple[list[RawSpan], list[Range]]:
    """Return the occurrences of names that have no offsets, and what is left unknown.

    A name inside a longer one is marked there only if it occurs nowhere else. One that is not in
    the text may be a misspelling of any part of it.
    """
    spans, unknown, taken = [], [], bytearray(len(text))
    distinct = {(n.text, n.label): n for n in reversed(names) if n.text and n.text.strip()}
    for (name, label), span in sorted(distinct.items(), key=lambda pair: -len(pair[0][0])):
        if not (ranges := find_occurrences(text, name)):
            source.note(Finding.ABSENT, span.line, f"{label} {quote(name)} is not in {quote(text)}")
            unknown = [(0, len(text))] if text else []
        for start, end in [r for r in ranges if taken.find(0, *r) >= 0] or ranges:
            taken[start:end] = b"\1" * (end - start)
            spans.append(RawSpan(start, end, label, span.line))
    return spans, unknown


def find_occurrences(text: str, name: str) -> list[Range]:
    """A name of Latin letters or digits is in a longer word only if it is nowhere else."""
    ranges = [found.span() for found in re.finditer(re.escape(name.strip()), text) if found[0]]

    def is_edge(i: int) -> bool:
        return not (i and re.fullmatch("[A-Za-z]{2}|[0-9]{2}", text[i - 1 : i + 1]))

    return [(start, end) for start, end in ranges if is_edge(start) and is_edge(end)] or ranges


def explain_range(text: str, span: RawSpan, unit: Unit = CHARS) -> str:
    cause = "runs past the end of" if span.end > len(text) else "is not a range in"
    return (
        f"the {span.label} span from {span.start} to {span.end} {cause} the text, {quote(text)}, "
        f"of {len(text)} characters. Correct the offsets, which count {unit.description}"
        f"{' from 0' * (not unit.first)}."
    )
