"""Weak labels: listed names are entities, plain words are not, and the rest is unknown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..corpus.examples import find_runs
from ..errors import InputError
from ..lexicon.wordlists import Entry
from ..types import Mention, Record
from .units import Units, cut_units, normalize_words

# A word is outside every entity if it is in listed names this seldom, beside the average word.
MAX_OUTSIDE_RATIO = 0.3
# How many occurrences a word needs before its own record counts as much as its tag's.
SMOOTHING = 3.0
MIN_EDGE_SHARE = 0.2
# A name of one character, or an everyday word, is in doubt where its label has fewer like it.
MIN_CHAR_SHARE, MIN_WORD_SHARE = 0.25, 0.08
# A word may be a name, however common it is, if this share of the words like it are in names.
MIN_KIND_SHARE = 0.15
NO_MATCH = "None of the labelled names occurs in the text. Check both files."
_T = TypeVar("_T")
_PROPER_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz", "j")


def gather_names(entries: Iterable[Entry]) -> dict[str, str | None]:
    """Give each normalised name and alias its label, or None if it has none or several."""
    labels: dict[str, set[str | None]] = defaultdict(set)
    pairs = [(name, entry.label) for entry in entries for name in (entry.word, *entry.aliases)]
    for name, (_, label) in zip(normalize_words([name for name, _ in pairs]), pairs, strict=True):
        labels[name] |= {label} - {None}
    if not any(labels.values()):
        raise InputError("No listed name has a label. Write each line as the name, a tab, a label.")
    return {name: found.pop() if len(found) == 1 else None for name, found in labels.items()}


def annotate(texts: Sequence[str], names: dict[str, str | None]) -> Iterator[Record]:
    """Label the names, and leave unknown whatever may be a name that the list lacks."""
    units = cut_units(texts)
    firsts, ends, labels = match_names(units, names)
    if not any(labels):
        raise InputError(NO_MATCH)
    is_sure = ~_find_doubtful(units, firsts, ends, labels)
    is_listed = _cover(units, firsts[is_sure], ends[is_sure])
    is_open = _find_open(units, is_listed)
    # A match beside a word that usually continues a name may be only a part of a longer one.
    is_whole = is_sure & [label is not None for label in labels]
    for neighbours, edges in ((ends, firsts), (firsts - 1, ends - 1)):
        share = _estimate(units, np.isin(np.arange(len(units.ids)), edges[is_sure]), is_listed)
        is_whole &= ~(is_open & ~is_listed & (share < MIN_EDGE_SHARE))[neighbours]
    sure = [label if flag else None for label, flag in zip(labels, is_whole, strict=True)]
    return _make_records(texts, units, firsts, ends, sure, is_open)


def label_matches(texts: Sequence[str], names: Mapping[str, str | None]) -> Iterator[Record]:
    """Take the list to be complete: label the names, and put the rest outside any entity."""
    units = cut_units(texts)
    return _make_records(texts, units, *match_names(units, names), np.zeros(len(units.ids), bool))


def _make_records(
    texts: Sequence[str],
    units: Units,
    firsts: np.ndarray,
    ends: np.ndarray,
    labels: Sequence[str | None],
    is_open: np.ndarray,
) -> Iterator[Record]:
    """A match with no label is unknown, and so is an open unit that is in no match."""
    is_whole = np.array([label is not None for label in labels], bool)
    is_unknown = is_open | _cover(units, firsts, ends)
    is_unknown &= ~_cover(units, firsts[is_whole], ends[is_whole])
    is_unknown = is_unknown.repeat(np.diff(units.offsets))
    starts, stops = units.offsets[firsts], units.offsets[ends]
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


def _cover(units: Units, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    depth = np.zeros(len(units.offsets), np.int64)
    depth[firsts] += 1
    depth[ends] -= 1
    return depth.cumsum()[:-1] > 0


def _find_doubtful(
    units: Units, firsts: np.ndarray, ends: np.ndarray, labels: Sequence[str | None]
) -> np.ndarray:
    """Tell for each match whether it is an everyday word among proper names, as 月 is in places."""
    _, kinds = np.unique([label or "" for label in labels], return_inverse=True)
    texts = [units.get_text(first, end) for first, end in zip(firsts, ends, strict=True)]
    distinct = np.array(list({text: i for i, text in enumerate(texts)}.values()))
    is_char = units.offsets[ends] - units.offsets[firsts] == 1
    is_word = ~units.find_tagged(["", *_PROPER_TAGS])[firsts] & (ends - firsts == 1) & ~is_char
    is_doubtful = np.zeros(len(firsts), bool)
    for flags, least in ((is_char, MIN_CHAR_SHARE), (is_word, MIN_WORD_SHARE)):
        shares = np.bincount(kinds[distinct], flags[distinct]) / np.bincount(kinds[distinct])
        is_doubtful |= flags & (shares[kinds] < least)
    return is_doubtful


def _find_open(units: Units, is_listed: np.ndarray) -> np.ndarray:
    """Tell for each unit whether it could well be in a name that the list lacks."""
    rates = _estimate(units, is_listed, np.ones_like(is_listed))
    is_rare = np.bincount(units.ids)[units.ids] <= SMOOTHING
    is_open = rates > MAX_OUTSIDE_RATIO * is_listed.mean()
    is_open |= is_rare & units.find_tagged(_PROPER_TAGS)
    # A common name that the list lacks is never in a listed one, so only its kind can tell.
    is_named = np.bincount(units.ids, is_listed) > 0.5 * np.bincount(units.ids)
    is_long = np.array([len(word) > 1 for word in units.words])
    for keys in (units.tags, [word[-1] for word in units.words]):
        kinds = np.unique(keys, return_inverse=True)[1]
        shares = np.bincount(kinds, is_named & is_long) / (np.bincount(kinds, is_long) + SMOOTHING)
        is_open |= (is_long & (shares[kinds] > MIN_KIND_SHARE))[units.ids]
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
