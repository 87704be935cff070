"""Spans to records: the checks that every span passes, and merging several annotations."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product
from operator import eq
from typing import NamedTuple

from ..textio.lines import SURROGATE
from ..types import Mention, Record, split_outermost
from .offsets import Range, RawSpan, explain_range
from .report import Finding
from .source import SourceFile, quote

Alike = Counter[tuple[object, object]]  # by a pair of files


def make_record(
    source: SourceFile,
    line: int | str,
    text: str,
    spans: Sequence[RawSpan],
    unknown: Sequence[Range] = (),
) -> Record:
    """Check and trim the spans, and settle their overlaps."""
    if SURROGATE.search(text + "".join([span.label for span in spans])):
        raise source.error(line, "half of a UTF-16 surrogate pair stands alone. Remove it.")
    for span in [RawSpan(start, end, "unknown", line) for start, end in unknown] + [*spans]:
        if not 0 <= span.start < span.end <= len(text):
            raise source.error(span.line, explain_range(text, span))
    lines: dict[Mention, int | str] = {}
    for span in spans:
        mention = _trim(source, text, span)
        if mention in lines:
            source.note(Finding.REPEATED, span.line, quote(text[span.start : span.end]))
        elif mention:
            lines[mention] = span.line
    if not text.strip():
        source.note(Finding.EMPTY, line, quote(text))

    if all(a.end <= b.start for a, b in pairwise(lines)):
        return Record(text, list(lines), _subtract(unknown, lines, len(text)))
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


def _subtract(ranges: Sequence[Range], mentions: Iterable[Mention], length: int) -> list[Range]:
    """Merge the ranges, and cut the mentions out of them."""
    if not ranges:
        return []
    flags = bytearray(length)
    for start, end in ranges:
        flags[start:end] = b"\1" * (end - start)
    for start, end, _ in mentions:
        flags[start:end] = bytes(end - start)
    return [run.span() for run in re.finditer(b"\1+", flags)]


class Opinion(NamedTuple):
    """One annotator's spans. Those with the same text and the same `task` are merged."""

    source: SourceFile
    line: int | str
    text: str
    spans: Sequence[RawSpan]
    unknown: Sequence[Range]
    task: Hashable = None
    may_be_idle: bool = False  # having no spans may mean that the annotator never saw the text


def merge_opinions(items: Iterable[Record | Opinion]) -> Iterator[Record]:
    """Keep the order. So from the first opinion that may have others on, all wait for the end."""
    held: dict[Hashable, list] = {}
    for number, item in enumerate(items):
        if isinstance(item, Opinion) and item.task is not None:
            held.setdefault((item.task, item.text), []).append(item)
        elif held:
            held[number] = [item]
        else:
            yield _merge([item], Counter())
    # How many texts each file has marked, and how many of those each other file has marked alike.
    alike: Alike = Counter()
    for group in held.values():
        marked = [o for o in group if isinstance(o, Opinion) and o.may_be_idle and o.spans]
        pairs = (pair for pair in product(marked, repeat=2) if eq(*map(_list_votes, pair)))
        alike.update((a.source.path, b.source.path) for a, b in pairs)
    yield from (_merge(group, alike) for group in held.values())


def _list_votes(opinion: Opinion) -> set[tuple[int, int, str]]:
    return {span[:3] for span in opinion.spans}


def _is_idle(opinion: Opinion, group: list[Opinion], alike: Alike) -> bool:
    """A file that repeats another's marks is a later export, so a mark it lacks was deleted."""
    if opinion.spans or not opinion.may_be_idle:
        return False
    own, others = opinion.source.path, (other.source.path for other in group if other.spans)
    return all(2 * alike[path, own] < alike[path, path] - 1 for path in others)


def _merge(group: list, alike: Alike) -> Record:
    if isinstance(group[0], Record):
        return group[0]
    opinions: list[Opinion] = [o for o in group if not _is_idle(o, group, alike)] or group
    source, line, text, spans, unknown, *_ = opinions[0]
    if len(group) > 1:
        source.note(Finding.MERGED, line, quote(text))
    if len(opinions) == 1:
        return make_record(source, line, text, spans, unknown)
    votes = list(map(_list_votes, opinions))
    judges = [Record(text, [], sorted(opinion.unknown)).judges for opinion in opinions]
    # What one annotator left unknown is settled by any other who did not.
    unknown = [bounds for bounds in unknown if not any(judge(*bounds) for judge in judges)]
    agreed = []
    for start, end, label in sorted(set().union(*votes)):
        lacking = (j for v, j in zip(votes, judges, strict=True) if (start, end, label) not in v)
        if any(judge(start, end) for judge in lacking):
            message = f"only some annotations have {label} {quote(text[start:end])}"
            source.note(Finding.DISPUTED, line, message)
            unknown.append((start, end))
        else:
            agreed.append(RawSpan(start, end, label, line))
    return make_record(source, line, text, agreed, unknown)
