"""Weak labels: listed names are entities, plain words are not, and the rest is unknown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..corpus import Record
from ..errors import InputError
from ..examples import Mention, find_runs
from ..lexicon.wordlists import Entry
from .units import Units, cut_units, normalize

# A word is outside every entity if it is in listed names this seldom, beside the average word.
MAX_OUTSIDE_RATIO = 0.3
# How many occurrences a word needs before its own record counts as much as its tag's.
SMOOTHING = 3.0
MIN_EDGE_SHARE = 0.2
_T = TypeVar("_T")
_PROPER_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz", "j")


def gather_names(entries: Iterable[Entry]) -> dict[str, str | None]:
    """Give each normalised name and alias its label, or None if it has none or several."""
    labels: dict[str, set[str | None]] = defaultdict(set)
    for entry in entries:
        for name in normalize([entry.word, *entry.aliases]):
            labels[name] |= {entry.label} - {None}
    if not any(labels.values()):
        raise InputError("No listed name has a label. Write each line as the name, a tab, a label.")
    return {name: found.pop() if len(found) == 1 else None for name, found in labels.items()}


def annotate(texts: Sequence[str], names: dict[str, str | None]) -> Iterator[Record]:
    units = cut_units(texts)
    firsts, ends, labels = match_names(units, names)
    if not any(labels):
        raise InputError("None of the labelled names occurs in the text. Check both files.")
    depth = np.zeros(len(units.offsets), np.int64)
    np.add.at(depth, firsts, 1)
    np.add.at(depth, ends, -1)
    is_listed = depth.cumsum()[:-1] > 0
    is_open = _find_open(units, is_listed)
    # A match beside a word that usually continues a name may be only a part of a longer one.
    is_whole = np.array([label is not None for label in labels])
    for neighbours, edges in ((ends, firsts), (firsts - 1, ends - 1)):
        share = _estimate(units, np.isin(np.arange(len(units.ids)), edges), is_listed)
        is_whole &= ~(is_open & ~is_listed & (share < MIN_EDGE_SHARE))[neighbours]
    is_unknown = (is_open | is_listed).repeat(np.diff(units.offsets))
    starts, stops = units.offsets[firsts], units.offsets[ends]
    for start, stop in zip(starts[is_whole], stops[is_whole], strict=True):
        is_unknown[start:stop] = False
    offset = 1
    for text in texts:
        low, high = starts.searchsorted([offset, offset + len(text)])
        mentions = [
            Mention(int(starts[i]) - offset, int(stops[i]) - offset, str(labels[i]))
            for i in range(low, high)
            if is_whole[i]
        ]
        unknown = find_runs(is_unknown[offset : offset + len(text)])
        yield Record(text, mentions, [(start, end) for start, end in unknown])
        offset += len(text) + 1


def match_names(units: Units, names: Mapping[str, _T]) -> tuple[np.ndarray, np.ndarray, list[_T]]:
    """Match the longest name first, from left to right, and never cut a dictionary word."""
    prefixes = {name[:end] for name in names for end in range(1, len(name) + 1)}
    text, offsets = units.normalized, units.offsets.tolist()
    bounds, labels = [], []
    first = 0
    while first < len(units.ids):
        best, end = 0, first + 1
        while end < len(offsets) and (word := text[offsets[first] : offsets[end]]) in prefixes:
            if word in names:
                best = end
            end += 1
        if best:
            bounds.append((first, best))
            labels.append(names[text[offsets[first] : offsets[best]]])
        first = best or first + 1
    firsts, ends = np.array(bounds, np.int64).reshape(-1, 2).T
    return firsts, ends, labels


def _find_open(units: Units, is_listed: np.ndarray) -> np.ndarray:
    """Tell for each unit whether it could well be in a name that the list lacks."""
    rates = _estimate(units, is_listed, np.ones_like(is_listed))
    is_rare = np.bincount(units.ids)[units.ids] <= SMOOTHING
    is_open = rates > MAX_OUTSIDE_RATIO * is_listed.mean()
    is_open |= is_rare & units.find_tagged(_PROPER_TAGS)
    return is_open & ~units.find("\n")


def _estimate(units: Units, flags: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return for each unit how often its word is flagged, leaning on its tag where it is rare."""
    _, tags = np.unique(units.tags, return_inverse=True)
    kinds = 2 * tags + (np.array([len(word) for word in units.words]) == 1)
    n_words = len(units.words)
    hits, totals = (np.bincount(units.ids, x & counted, n_words) for x in (flags, counted))
    # Each word has one voice in its tag's rate, or the commonest would drown the rare.
    voices = np.bincount(kinds, totals > 0)
    priors = np.bincount(kinds, hits / np.maximum(totals, 1)) / np.maximum(voices, 1)
    return ((hits + SMOOTHING * priors[kinds]) / (totals + SMOOTHING))[units.ids]
