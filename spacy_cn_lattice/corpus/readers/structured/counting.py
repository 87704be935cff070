"""How a file's offsets count, and whether its ends are inclusive, from all of its spans."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...offsets import CHARS, SLIPS, TOKENS, UNITS, UTF16, Passage, RawSpan, Unit
from ...report import Finding
from ...source import SourceFile, quote
from .items import Item
from .roles import OFFSET, Roles, get_span
from .schema import Schema
from .tools import is_export

# A unit, and what to add to an end to make it exclusive.
Way = tuple[Unit, int]
_PUNCTUATION = re.compile(r"[，。、；！？]")


class Counting(NamedTuple):
    unit: Unit
    extra: int  # 1 if ends are inclusive
    ends_reason: str = ""
    unit_reason: str = ""

    def describe(self) -> list[str]:
        ends = f"Ends are {'inclusive' if self.extra else 'exclusive'} ({self.ends_reason}). "
        unit = f"Offsets count {self.unit.description} ({self.unit_reason})."
        return [ends * bool(self.ends_reason) + unit] if self.unit_reason else []


class _Votes:
    """For each set of ways, how many spans fit just those, and the first that does."""

    def __init__(self, ways: list[Way]) -> None:
        self.ways = ways
        self.counts: Counter[frozenset[Way]] = Counter()
        self.firsts: dict[frozenset[Way], tuple[Passage, RawSpan]] = {}
        self.n_named = self.n_near = self.n_before_punctuation = 0
        self.shifted: tuple[Passage, RawSpan] | None = None  # a span that UTF-16 would move

    def add(self, passage: Passage, span: RawSpan, roles: Roles) -> None:
        found = {way: passage.fit(way[0], roles.extend(span, way[1])) for way in self.ways}
        fitting = frozenset(way for way in self.ways if found[way])
        self.counts[fitting] += 1
        self.firsts.setdefault(fitting, (passage, span))
        self.n_named += span.text is not None
        self.n_near += span.text is not None and bool(
            fitting or passage.find_near(self.ways[0][0], span)
        )
        self.n_before_punctuation += bool(_PUNCTUATION.match(passage.text[span.end : span.end + 1]))
        if not self.shifted and found.get((UTF16, 0)) not in (None, found.get((CHARS, 0))):
            self.shifted = passage, span

    def count(self, way: Way, without: Way | None = None) -> int:
        return sum(n for ways, n in self.counts.items() if way in ways and without not in ways)

    def find(self, ways: Iterable[Way]) -> tuple[Passage, RawSpan]:
        """Return the first span that fits none of the ways."""
        return next(first for fitting, first in self.firsts.items() if fitting.isdisjoint(ways))


def settle_counting(
    source: SourceFile, items: Iterable[Item], schema: Schema, dialect: str
) -> Counting:
    kinds, given = [roles for roles in schema.roles.values() if roles.start], source.options
    if not kinds:
        return Counting(CHARS, 0)
    units = [roles.unit for roles in kinds]
    if units[0] is not TOKENS:
        units = [CHARS, *units, *(SLIPS if any(roles.name for roles in kinds) else [UTF16])]
    units = [UNITS[given.offsets]] if given.offsets else list(dict.fromkeys(units))
    has_ends = any(roles.end and roles.end_kind == OFFSET for roles in kinds)
    extras = [given.ends == "inclusive"] if given.ends or not has_ends else [0, 1]
    votes = _Votes([(unit, int(extra)) for extra in extras for unit in units])
    is_browser = False
    for item in items:
        is_browser |= is_export(item.data) or item.data.get("offsets") == "utf16"
        passage = schema.get_passage(source, item)
        for fields, roles in schema.list_spans(item, schema.keys):
            label = str(next((fields[key] for key in roles.labels if key in fields), ""))
            if span := get_span(fields, roles, label, item.line):
                votes.add(passage, span, roles)
    # These tools' ends are exclusive, so a span of no length is a mistake, and proves nothing.
    is_tool = is_browser or dialect in ("label-studio", "prodigy", "tagged")
    ways = [way for way in votes.ways if given.ends or votes.n_named or not (is_tool and way[1])]
    usual = UTF16 if is_browser and UTF16 in units else units[0]
    best = unit, extra = max(ways, key=lambda way: (votes.count(way), -way[1], way[0] is usual))
    if not votes.n_named and unit is not usual and votes.count(best) < votes.counts.total():
        best = unit, extra = usual, extra
    # Where every span has its own text, that settles whatever a slip of the offsets leaves open.
    if not 0 < votes.counts.total() == votes.n_named < 2 * votes.n_near:
        _check_proof(source, votes, best, has_choice=(unit, 1 - extra) in ways)

    proof = "the spans' own texts show it" if votes.n_named else "only so do all the spans fit"
    ends_reason = proof if votes.count(best, (unit, 1 - extra)) else "assumed"
    if given.ends or not has_ends or (is_tool and not votes.n_named):
        ends_reason = "as given" if given.ends else "as this tool writes them" * has_ends
    rivals = [(other, extra) for other in units if other is not unit]
    if given.offsets:
        unit_reason = "as given"
    elif votes.n_named or any(votes.count(best, rival) for rival in rivals):
        unit_reason = proof
    elif is_browser or dialect in ("prodigy", "tagged"):
        unit_reason = "as this tool counts"
    else:
        unit_reason = "assumed"
        if votes.shifted:
            _warn_of_unit(source, *votes.shifted)
    return Counting(unit, extra, ends_reason, unit_reason)


def _check_proof(source: SourceFile, votes: _Votes, best: Way, *, has_choice: bool) -> None:
    (unit, extra), total = best, votes.counts.total()
    allowed = {best, *((slip, extra) for slip in SLIPS if unit in SLIPS)}
    n_misfits = sum(n for ways, n in votes.counts.items() if ways.isdisjoint(allowed))
    n_against = votes.count((unit, 1 - extra), best) if has_choice else 0
    if votes.n_named:
        is_conflict = n_against > max(0.1 * total, 1) or 0 < 2 * n_against >= total
    else:
        # No span has no length, and hardly any ends with a comma or a full stop.
        is_conflict = bool(n_against) or (
            has_choice and extra == 1 and 20 * votes.n_before_punctuation > total
        )
    if is_conflict:
        passage, span = votes.find([(unit, 0)])
        raise source.error(
            span.line,
            f"the span from {span.start} to {span.end} in {quote(passage.text)} fits only if its "
            "end is inclusive, but other spans' ends are exclusive. Make them alike. Or say which "
            'they are, as with `ends="inclusive"`.',
        )
    if votes.n_named and 2 * n_misfits >= total:
        passage, span = votes.find(allowed)
        cause = passage.explain_misfit(unit, span._replace(end=span.end + extra))
        remedy = " Or, if that key is not the span's text, map the keys with `keys`."
        raise source.error(
            span.line,
            f"{cause}. Correct the offsets, or restore the text that was annotated.{remedy}",
        )


def _warn_of_unit(source: SourceFile, passage: Passage, span: RawSpan) -> None:
    plain, shifted = (passage.fit(unit, span) or (0, 0) for unit in (CHARS, UTF16))
    names = [quote(passage.text[start:end]) for start, end in (plain, shifted)]
    message = (
        f"a span is {names[0]} in characters, but {names[1]} in UTF-16 units, as a browser counts"
    )
    remedy = 'Check which is meant. Or give `offsets="utf16"` or chars'
    source.note(Finding.UNIT, span.line, f"{message}. {remedy}")
