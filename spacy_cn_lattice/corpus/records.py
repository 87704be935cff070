"""The annotated text that every reader yields, and the checks that all its spans pass."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..textio.lines import SURROGATE
from ..types import Mention, Record, split_outermost
from .offsets import RawSpan, explain_range
from .report import Finding
from .source import SourceFile, quote


def make_record(
    source: SourceFile,
    line: int | str,
    text: str,
    spans: Sequence[RawSpan],
    unknown: Sequence[tuple[int, int]] = (),
) -> Record:
    """Check and trim the spans, and settle their overlaps."""
    if SURROGATE.search(text + "".join(span.label for span in spans)):
        raise source.error(line, "half of a UTF-16 surrogate pair stands alone. Remove it.")
    for start, end in unknown:
        _check_range(source, text, RawSpan(start, end, "unknown", line))
    lines: dict[Mention, int | str] = {}
    for span in spans:
        _check_range(source, text, span)
        mention = _trim(source, text, span)
        if mention in lines:
            source.note(Finding.REPEATED, span.line, quote(text[span.start : span.end]))
        elif mention:
            lines[mention] = span.line
    if not text.strip():
        source.note(Finding.EMPTY, line, quote(text))

    mentions, overlapping = split_outermost(lines)
    for mention in overlapping:
        start, end, label = mention
        around = mentions[bisect_right(mentions, start, key=lambda other: other.start) - 1]
        if around.start <= start and end <= around.end:
            kind, relation = Finding.NESTED, f"lies in {quote(text[around.start : around.end])}"
        else:
            kind, relation = Finding.OVERLAP, "crosses a span at least as long"
        source.note(kind, lines[mention], f"{label} {quote(text[start:end])} {relation}")
    return Record(text, mentions, _subtract(unknown, mentions, len(text)), tuple(overlapping))


def _check_range(source: SourceFile, text: str, span: RawSpan) -> None:
    if not 0 <= span.start < span.end <= len(text):
        raise source.error(span.line, explain_range(text, span))


def _trim(source: SourceFile, text: str, span: RawSpan) -> Mention | None:
    name = text[span.start : span.end]
    label = span.label.strip()
    if not label:
        raise source.error(span.line, f"the span {quote(name)} has an empty label. Give it one.")
    _check_spelling(source, span.line, label)
    trimmed = name.strip()
    if not trimmed:
        source.note(Finding.BLANK_SPAN, span.line, f"{label} {quote(name)} is only whitespace")
        return None
    if trimmed != name:
        source.note(Finding.TRIMMED, span.line, f"{label} {quote(name)} has whitespace at an edge")
    start = span.end - len(name.lstrip())
    return Mention(start, start + len(trimmed), label)


def _check_spelling(source: SourceFile, line: int | str, label: str) -> None:
    """Report once each label that differs from an earlier one only in case, width or marks."""
    seen = source.report.spellings[_fold(label)]
    if label not in seen:
        seen.append(label)
        if len(seen) > 1:
            source.note(Finding.LOOKALIKE, line, f"the label {label!r} looks like {seen[0]!r}")


@lru_cache(maxsize=1024)
def _fold(label: str) -> str:
    return re.sub(r"[\s._。-]", "", unicodedata.normalize("NFKC", label)).casefold()


def _subtract(
    ranges: Sequence[tuple[int, int]], mentions: Iterable[Mention], length: int
) -> list[tuple[int, int]]:
    """Merge the ranges, and cut the mentions out of them."""
    if not ranges:
        return []
    flags = bytearray(length)
    for start, end in ranges:
        flags[start:end] = b"\1" * (end - start)
    for start, end, _ in mentions:
        flags[start:end] = bytes(end - start)
    return [run.span() for run in re.finditer(b"\1+", flags)]
