"""Which key of a span is its start, its end, its label and its own text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from heapq import nlargest
from itertools import pairwise, product
from typing import Any, NamedTuple

from ....textio.tables import is_mostly
from ...offsets import CHARS, SLIPS, TOKENS, UNITS, Passage, RawSpan, Unit, squeeze
from ...source import SourceFile
from .fields import FIRST, LAST, LINE, Fields, doubt, get_given, get_hint, keep_best, to_number

Sample = Sequence[tuple[Passage, Fields]]
# An end is an offset, a length, or the last of a list of all the span's places.
OFFSET, LENGTH, PLACES = "end", "length", "places"
_MAX_NAMES, _MAX_STARTS = 4, 30
_ID = re.compile(r"[A-Za-z]{1,3}[-_]?\d+")  # as brat's T1


class Roles(NamedTuple):
    labels: tuple[str, ...]  # the first that a span has
    name: str | None
    start: str | None  # with none, a name marks its occurrences
    end: str | None  # with none, the name's length gives it
    end_kind: str = OFFSET
    unit: Unit = CHARS  # the one in which most names are at their starts
    proof: float = 0.0  # the share of the spans whose own text is in the text

    def extend(self, span: RawSpan, extra: int) -> RawSpan:
        has_end = self.end is not None and self.end_kind == OFFSET
        return span._replace(end=span.end + extra) if extra and has_end else span

    def describe(self) -> str:
        keys = {"start": self.start, self.end_kind: self.end, "label": self.labels[0]}
        keys["own text"] = self.name
        shown = (f"{role} {key.replace(' [', '[')!r}" for role, key in keys.items() if key)
        return ", ".join(shown) + " (each occurrence is marked)" * (not self.start)


def find_roles(source: SourceFile, line: int | str, sample: Sample) -> Roles:
    columns: dict[str, list[Any]] = defaultdict(list)
    for key, value in (pair for _, fields in sample for pair in fields.items()):
        columns[key].append(value)
    keys = [key for key in columns if key != LINE]
    numeric = [k for k in keys if is_mostly(map(_is_numeric, columns[k]))]
    strings = [k for k in keys if is_mostly(isinstance(value, str) for value in columns[k])]
    given = {r: get_given(source, line, r, keys) for r in ("start", "end", "label", "name")}

    # The spans' own texts overrule the keys' names. One key must be left for the label.
    free = [key for key in strings if key not in given.values()]
    has_label = given["label"] or len(free) > 1 or any(get_hint("label", k) for k in numeric)
    names = [given["name"]] if given["name"] else free if has_label else []
    starts = [given["start"]] if given["start"] else numeric
    name, start, unit = _prove_start(sample, names, starts)
    if start is None:
        start = given["start"] or _guess_offset(source, line, "start", numeric, sample)
        names = [given["name"]] if given["name"] else _list_names(sample, strings, numeric, given)
        name = next(iter(keep_best("name", names)), None)
    ends = [key for key in numeric if key != start]
    end, kind = given["end"], LENGTH if get_hint(LENGTH, given["end"] or "") else OFFSET
    if start and not end:
        end, kind = _find_end(source, line, sample, Roles((), name, start, None, unit=unit), ends)
    if start and end == start.replace(FIRST, LAST) and _lists_places(start, columns):
        kind = PLACES
    tried = Roles((), name, start, end, kind)
    if name and end and not given["name"] and not _is_own_text(sample, tried):
        name = None
    if not name and not (start and end):
        cause = "the spans have neither offsets nor their own texts"
        raise doubt(source, line, cause, "end" if start else "start", keys)

    pairs = {key.removesuffix(FIRST).strip() for key in keys if key.endswith(FIRST)}
    free = [key for key in keys if key not in (name, start, end, *pairs) and key[-1:] != "]"]
    labels = (given["label"],) if given["label"] else _find_labels(free, strings, numeric, columns)
    if not labels:
        raise doubt(source, line, "cannot tell which key of a span is its label", "label", keys)
    return Roles(labels, name, start, end, kind, unit, _share_in_text(sample, name) if name else 0)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, int | float) or to_number(value) is not None


def _share_in_text(sample: Sample, key: str) -> float:
    values = [(passage.text, squeeze(str(f[key]))) for passage, f in sample if key in f]
    hits = [bool(name) and (name in text or name in squeeze(text)) for text, name in values]
    return sum(hits) / max(len(hits), 1)


def _list_names(sample: Sample, strings: list[str], numeric: list[str], given: dict) -> list[str]:
    """A span's own text is in the text. One other key must be left for the label."""
    free = [key for key in strings if key not in given.values()]
    if "text" in free:
        return ["text"]
    free = [k for k in free if get_hint("label", k) < 2 and not _is_offset_or_id(k)]
    names = [key for key in free if _share_in_text(sample, key) >= 0.5]
    others = [k for k in strings + numeric if k not in names and get_hint("label", k)]
    has_label = given["label"] or others or len(names) > 1 or set(strings) - {*names, *numeric}
    return (names or [key for key in free if others and get_hint("name", key)]) if has_label else []


def _is_offset_or_id(key: str) -> bool:
    return get_hint("start", key) > 1 or get_hint("end", key) > 1 or get_hint("other", key) > 0


def _prove_start(sample: Sample, names: list[str], keys: list[str]) -> tuple[Any, Any, Unit]:
    """Find the name and the key such that most names stand where the key says."""
    units = [TOKENS, CHARS] if sample[0][0].tokens else [*SLIPS, UNITS["bytes"], UNITS["from-1"]]

    def share(name: str, key: str, unit: Unit) -> float:
        hits = [_starts_at(p, unit, f.get(key), f[name]) for p, f in sample if name in f]
        return sum(hits) / len(hits)

    # A wide table has many keys, and each try goes through the sample, so only the best are tried.
    names = [name for name in names if _share_in_text(sample, name) >= 0.5]
    names = nlargest(_MAX_NAMES, names, key=partial(get_hint, "name"))
    shares = {way: share(*way) for way in product(names, keys, units) if way[0] != way[1]}
    proven = [way for way, found in shares.items() if _is_proof(found, way[1])]
    ranks = {}
    for name, key, unit in nlargest(
        _MAX_STARTS, proven, key=lambda way: (shares[way], get_hint("start", way[1]))
    ):
        # An end is one past a start, to a count from 1, wherever a name has one character.
        roles = Roles((), name, key, None, unit=unit)
        has_end = bool(_prove_end(sample, roles, [other for other in keys if other != key]))
        is_end = get_hint("end", key) or key.endswith(LAST) or (key.isdecimal() and key != keys[0])
        if has_end or not is_end or len(keys) == 1:
            hints = get_hint("start", key), key.endswith(FIRST), get_hint("name", name)
            ranks[name, key, unit] = (
                shares[name, key, unit],
                has_end,
                not is_end,
                unit is units[0],
                *hints,
            )
    return max(ranks, key=ranks.__getitem__, default=(None, None, units[0]))


def _is_proof(share: float, key: str) -> bool:
    """An id may fit a few spans by chance."""
    return share >= (1 if get_hint("other", key) else 0.5)


def _starts_at(passage: Passage, unit: Unit, value: Any, name: Any) -> bool:
    if (start := to_number(value)) is None or not (name := squeeze(str(name))):
        return False
    found = next(filter(None, (passage.locate(unit, start, start + n) for n in range(1, 5))), None)
    return bool(
        found and squeeze(passage.text[found[0] : found[0] + 3 * len(name) + 9]).startswith(name)
    )


def _guess_offset(
    source: SourceFile, line: int | str, role: str, keys: list[str], sample: Sample
) -> str | None:
    """With no proof, go by the keys' names, or by their order if there is no other choice."""
    keys = [key for key in keys if not get_hint("other", key) and get_hint("label", key) < 2]
    found = [key for key in keep_best(role, keys) if get_hint(role, key)]
    found = found or [key for key in keys if key.endswith(FIRST if role == "start" else LAST)]
    if len(found) > 1:
        raise doubt(source, line, f"cannot tell which key of a span is its {role}", role, found)
    if found or len(keys) < (2 if role == "start" else 1):
        return next(iter(found), None)
    if all(key.isdecimal() for key in keys) and (role == "end" or keys[0] == "0" or len(keys) == 2):
        return keys[0]
    if role == "end" and len(keys) == 1:
        return keys[0]
    for start, end in (keys, keys[::-1]) if len(keys) == 2 else ():
        if all((to_number(f.get(start)) or 0) <= (to_number(f.get(end)) or 0) for _, f in sample):
            return start
    raise doubt(source, line, f"cannot tell which key of a span is its {role}", role, keys)


def _prove_end(sample: Sample, roles: Roles, keys: list[str]) -> tuple[str, str] | None:
    """Find the key, and the kind of end, with which most names are just what the span covers."""

    def share(key: str, kind: str) -> float:
        tried = roles._replace(end=key, end_kind=kind)
        return sum(key in f and could_fit(p, f, tried) for p, f in sample) / len(sample)

    choices = product((key for key in keys if roles.name not in (None, key)), (OFFSET, LENGTH))
    ranks = {(k, kind): (share(k, kind), get_hint(kind, k), kind == OFFSET) for k, kind in choices}
    proven = [choice for choice, rank in ranks.items() if _is_proof(rank[0], choice[0])]
    return max(proven, key=ranks.__getitem__, default=None)


def _find_end(
    source: SourceFile, line: int | str, sample: Sample, roles: Roles, keys: list[str]
) -> tuple[str | None, str]:
    if proven := _prove_end(sample, roles, keys):
        return proven
    lengths = [key for key in keys if get_hint(LENGTH, key)]
    if lengths and not any(get_hint("end", key) for key in keys):
        return lengths[0], LENGTH
    named = [key for key in keys if get_hint("end", key) or key.endswith(LAST) or key.isdecimal()]
    return _guess_offset(source, line, "end", named if roles.name else keys, sample), OFFSET


def _lists_places(start: str, columns: dict[str, list[Any]]) -> bool:
    """Two numbers are a start and an end, unless they always follow each other in an `index`."""
    key = start.removesuffix(FIRST)
    lists = [value for value in columns.get(key, ()) if isinstance(value, tuple)]
    are_runs = all(b == a + 1 for places in lists for a, b in pairwise(places))
    is_index = key.lower().rpartition(".")[2] in ("index", "indexes", "indices")
    return any(len(places) != 2 for places in lists) or (are_runs and is_index)


def _is_own_text(sample: Sample, roles: Roles) -> bool:
    """Unlike a normalised name or a context, it is about as long as its span, or at its start."""
    spans = [span for _, fields in sample if (span := get_span(fields, roles)) and span.text]
    gaps = [abs(span.end - span.start - len(span.text or "")) for span in spans]
    if roles.name == "text" or is_mostly(gap <= 1 for gap in gaps):
        return True
    return _prove_start(sample, [roles.name or ""], [roles.start or ""])[1] is not None


def _find_labels(
    keys: list[str], strings: list[str], numeric: list[str], columns: dict[str, list[Any]]
) -> tuple[str, ...]:
    if usual := tuple(key for key in ("labels", "label", "type") if key in keys):
        return usual
    keys = [key for key in keys if not _is_offset_or_id(key)] or [k for k in keys if k in strings]
    named = [key for key in keep_best("label", keys) if get_hint("label", key)]
    found = named or [key for key in keys if key in strings and key not in numeric]
    found = found or [key for key in keys if key.isdecimal()]
    if len(found) > 1 and "entity" in found and not named:
        found = ["entity"]  # Rasa's, beside a role or a group.
    if len(found) > 1:
        found = [key for key in found if not all(_ID.fullmatch(str(v)) for v in columns[key])]
    return tuple(found) if len(found) == 1 else ()


def get_span(fields: Fields, roles: Roles, label: str = "", line: int | str = 0) -> RawSpan | None:
    """Return None unless its offsets are numbers. Its end may yet turn out to be inclusive."""
    start, end = to_number(fields.get(roles.start or "")), to_number(fields.get(roles.end or ""))
    name = fields.get(roles.name or "")
    name = str(name) if isinstance(name, str | int) and not isinstance(name, bool) else None
    if start is None or (end is None and (roles.end or not name)):
        return None
    if end is None:
        end = start + len(name or "")
    elif roles.end_kind != OFFSET:
        end += start if roles.end_kind == LENGTH else 1
    return RawSpan(start, end, label, line, name)


def could_fit(passage: Passage, fields: Fields, roles: Roles) -> bool:
    """Tell whether the span fits the passage, with an end of either kind."""
    if (span := get_span(fields, roles)) is None:
        return not roles.start and str(fields.get(roles.name or "")) in passage.text
    ends = (span.end, span.end + (roles.end_kind == OFFSET))
    return any(passage.fit(roles.unit, span._replace(end=end)) for end in ends)
