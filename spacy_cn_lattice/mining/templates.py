"""Views of the candidates, by template and by shape, and how well each fits a class's names."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..lexicon.normalize import encode
from ..logic.evidence import SEPARATORS
from .candidates import Candidates
from .units import Units

# How many units a learnt template has, before the name and after it.
_CONTEXTS = {"left": (1, 0), "left2": (2, 0), "right": (0, 1), "right2": (0, 2), "both": (1, 1)}
TEMPLATES = (*_CONTEXTS, "list", "class")  # the other views are shapes
_CLASS_CUES = ("等", "是一种", "是一个", "是一家", "是一款", "是一部", "是一位", "是一名", "是一座")
NONE = -1
# Each view's weight, and the likeness below which it says little. A logarithm damps each view, so a
# candidate needs support from several: from its left and from its right above all.
_VIEWS = {
    "left": (2.0, 0.05),
    "left2": (0.15, 0.05),
    "right": (2.0, 0.05),
    "right2": (0.3, 0.05),
    "both": (0.5, 0.05),
    "list": (1.0, 0.05),
    "class": (0.5, 0.05),
    "first_char": (0.2, 0.1),
    "last_char": (0.5, 0.1),
    "last_word": (0.2, 0.1),
    "length": (0.5, 0.1),
    "first_tag": (0.5, 0.1),
    "last_tag": (0.5, 0.1),
}


class View(NamedTuple):
    """One kind of template or shape."""

    name: str
    values: np.ndarray  # each place's template, or for a shape each candidate's; or NONE
    roots: csr_array  # (n_candidates, n_values) root of the share of a candidate's places with each
    background: np.ndarray  # (n_values,) each one's share among all candidates


def build_templates(units: Units, candidates: Candidates) -> Iterator[View]:
    firsts, ends = candidates.firsts, candidates.ends
    # All numbers count as one word.
    ids = np.where(units.find_tagged(["m"]), len(units.words), units.ids)
    pairs = _number(ids * (len(units.words) + 1) + np.roll(ids, -1))
    lefts = {1: np.roll(ids, 1), 2: np.roll(pairs, 2)}
    rights = {1: ids, 2: pairs}
    for name, (before, after) in _CONTEXTS.items():
        if before and after:
            values = _number(lefts[before][firsts] * (len(units.words) + 1) + rights[after][ends])
        else:
            values = lefts[before][firsts] if before else rights[after][ends]
        yield _make_view(name, values, candidates)
    clauses, is_item = _find_lists(units, candidates)
    yield _make_view("list", np.where(is_item, clauses[firsts], NONE), candidates)
    yield _make_view("class", _find_classes(units, candidates, clauses, is_item), candidates)


def build_shapes(units: Units, candidates: Candidates) -> Iterator[View]:
    firsts, ends = (array[candidates.bounds[:-1]] for array in (candidates.firsts, candidates.ends))
    starts, stops = units.offsets[firsts], units.offsets[ends]
    codes, tags = encode(units.normalized), _number(np.array(units.tags))[units.ids]
    shapes = {
        "first_char": codes[starts],
        "last_char": codes[stops - 1],
        "last_word": units.ids[ends - 1],
        "length": np.digitize(stops - starts, [3, 4, 5, 7, 10]),
        "first_tag": 2 * tags[firsts] + (ends - firsts == 1),
        "last_tag": 2 * tags[ends - 1] + (ends - firsts == 1),
    }
    for name, values in shapes.items():
        yield _make_view(name, values, candidates)


def describe_template(view: View, place: int, units: Units, candidates: Candidates) -> str:
    """Write the template that finds a place, with X for the name, and ^ and $ for a line's ends."""
    first, end = int(candidates.firsts[place]), int(candidates.ends[place])
    if view.name == "list":
        left, right = units.get_text(first - 1, first), units.get_text(end, end + 1)
        return f"…{left}X" if left in SEPARATORS else f"X{right}…"
    if view.name == "class":
        cue_end, cue = divmod(int(view.values[place]), len(_CLASS_CUES))
        return f"X{_CLASS_CUES[cue]}{units.words[cue_end]}"
    before, after = _CONTEXTS[view.name]
    left, right = units.get_text(first - before, first), units.get_text(end, end + after)
    left, right = left.replace("\n", "^"), right.replace("\n", "$")
    return re.sub(r"^.*(?=\^)", "", left) + "X" + re.sub(r"(?<=\$).*", "", right)


def _find_lists(units: Units, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit's clause, and whether each place is an item of a list in its clause."""
    is_separator = units.find(SEPARATORS)
    is_mark = units.find_tagged(["w"]) & ~is_separator
    clauses = (is_mark & ~units.find("《》〈〉“”「」『』")).cumsum()
    is_edge = is_separator | is_mark | units.find(["等"])
    before, after = candidates.firsts - 1, candidates.ends
    # Between two separators an item is all that is there. The first and last have an open end.
    edges = np.flatnonzero(is_edge)
    previous = edges[edges.searchsorted(np.arange(len(is_edge)), "right") - 1]
    following = edges[edges.searchsorted(np.arange(len(is_edge)))]
    is_first = is_separator[after] & ~is_separator[previous[before]]
    is_last = is_separator[before] & (is_edge[after] | ~is_separator[following[after]])
    n_separators = is_separator.cumsum()
    return clauses, (is_first | is_last) & (n_separators[after - 1] == n_separators[before])


def _find_classes(
    units: Units, candidates: Candidates, clauses: np.ndarray, is_item: np.ndarray
) -> np.ndarray:
    """Return each place's Y in "X等Y" or "X是一种Y", with the cue. A list's items share theirs."""
    is_end = units.find_tagged(["w"]) | units.find(["都", "也", "在", "是"])
    at_cue, in_clause = np.full(len(units.ids), NONE), np.full(clauses[-1] + 1, NONE)
    for i in np.flatnonzero(units.find(["等", "是"])).tolist():
        for number, cue in enumerate(_CLASS_CUES):
            if units.normalized.startswith(cue, units.offsets[i]):
                first = units.offsets.searchsorted(units.offsets[i] + len(cue))
                # A noun phrase's head comes last.
                if n_words := int(is_end[first : first + 10].argmax()):
                    head = first if cue == "等" else first + n_words - 1
                    at_cue[i] = units.ids[head] * len(_CLASS_CUES) + number
                    in_clause[clauses[i]] = at_cue[i] if cue == "等" else NONE
    direct = at_cue[candidates.ends]
    return np.where(is_item & (direct == NONE), in_clause[clauses[candidates.firsts]], direct)


def _number(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _make_view(name: str, values: np.ndarray, candidates: Candidates) -> View:
    rows = candidates.owners if name in TEMPLATES else np.arange(len(values))
    counts, has_value = candidates.counts, values != NONE
    weights = (1 / np.bincount(rows))[rows[has_value]].astype(np.float32)
    coordinates = (rows[has_value].astype(np.int32), values[has_value].astype(np.int32))
    shares = csr_array((weights, coordinates), (len(counts), values.max(initial=0) + 1))
    plausibility = candidates.freedom**2 * np.sqrt(counts)
    background = plausibility @ shares / plausibility.sum()
    return View(name, values.astype(np.int32), shares.sqrt(), background + 1e-12)


def score_view(
    view: View, candidates: Candidates, known: Sequence[int], trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's score, and the worth of each of the view's templates or shapes.

    A known name is scored by the others alone, so that it cannot vouch for itself.
    """
    rows = view.roots[known]
    columns, slots = np.unique(rows.indices, return_inverse=True)
    owners = np.arange(len(known)).repeat(np.diff(rows.indptr))
    masses = rows.data**2 * trust[owners]
    totals = np.bincount(slots, masses, len(columns))
    n_names, background = np.bincount(slots, minlength=len(columns)), view.background[columns]
    shares = totals / trust.sum()
    worth = np.zeros(len(view.background), np.float32)
    worth[columns] = _get_worth(shares, n_names, background)
    likeness = view.roots @ worth
    others = (totals[slots] - masses) / np.maximum(trust.sum() - trust[owners], 1e-9)
    own_worth = _get_worth(np.maximum(others, 0), n_names[slots] - 1, background[slots])
    likeness[known] = np.bincount(owners, rows.data * own_worth, len(known))

    best = np.sqrt(shares) @ worth[columns] if view.name in TEMPLATES else worth.max()
    likeness /= max(best, 1.0 if view.name in ("list", "class") else 1e-9)
    if view.name in TEMPLATES:
        likeness *= candidates.counts / (candidates.counts + 0.5)
    weight, floor = _VIEWS[view.name]
    return weight * np.log1p(likeness / np.float32(floor)), worth


def _get_worth(share: np.ndarray, n_names: np.ndarray, background: np.ndarray) -> np.ndarray:
    """A template is good if the class uses it, far more than chance would, with several names."""
    return share**0.35 * np.log1p(share / background) ** 2 * n_names / (n_names + 0.25)
