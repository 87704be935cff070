"""Every run of units that might be a name, and how well its edges stand free."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..lexicon.normalize import encode
from .units import Units

MAX_UNITS, MAX_CHARS = 8, 24
_BRACKETS = ("《》", "〈〉", "“”", "「」", "『』", "【】")
# After or before a word of these kinds, a name may well start or end.
_APART_TAGS = ("w", "v", "d", "m", "q", "f", "t")
_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Candidates:
    """A candidate is a string, and a place is one occurrence. Places are sorted by candidate."""

    firsts: np.ndarray  # (n_places,) the first unit
    ends: np.ndarray  # (n_places,) the unit after the last
    owners: np.ndarray  # (n_places,) the candidate
    bounds: np.ndarray  # (n_candidates + 1,) where each one's places start
    freedom: np.ndarray  # (n_candidates,) from 0, if it always has one neighbour, to 1

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.bounds)

    def get_places(self, candidate: int) -> slice:
        return slice(*self.bounds[candidate : candidate + 2])

    def get_bounds(self, candidate: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the end unit of each of its places."""
        places = self.get_places(candidate)
        return self.firsts[places], self.ends[places]

    def sum_units(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each unit, for each candidate."""
        sums, places = np.append(0, values.cumsum()), self.bounds[:-1]
        return sums[self.ends[places]] - sums[self.firsts[places]]


def collect_candidates(units: Units, seeds: list[str]) -> tuple[Candidates, dict[str, int]]:
    """Return the candidates, and which of them each normalised seed is, if it occurs."""
    is_apart = units.find_tagged(_APART_TAGS) | units.find_function_words()
    is_apart &= (np.diff(units.offsets) > 1) | ~units.find_tagged("vdmqft")
    is_apart |= units.find("是有等叫称如及任到")
    seed_places = {seed: _find_seed(units, seed) for seed in seeds}
    places = np.concatenate([_find_runs(units), _find_titles(units), *seed_places.values()], axis=1)
    codes = np.sort(places[0] * len(units.offsets) + places[1])
    firsts, ends = np.divmod(codes[np.diff(codes, prepend=-1) > 0], len(units.offsets))
    prefixes, powers = _prepare_hashes(units.normalized)

    def get_keys(firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        starts, stops = units.offsets[firsts], units.offsets[ends]
        return (prefixes[stops] - prefixes[starts]) * powers[len(powers) - 1 - starts]

    keys, owners, counts = np.unique(
        get_keys(firsts, ends), return_inverse=True, return_counts=True
    )
    sides = [_measure_freedom(units, owners, counts, i, is_apart) for i in (firsts - 1, ends)]
    freedom = np.sqrt(sides[0] * sides[1])
    found = {s: keys.searchsorted(get_keys(*p))[0] for s, p in seed_places.items() if p.size}
    # A string that occurs once, with a word stuck to either side, shows no sign of being a name.
    is_kept = (counts > 1) | (np.maximum(*sides) == 1)
    is_kept[list(found.values())] = True
    numbers = is_kept.cumsum() - 1
    order = np.flatnonzero(is_kept[owners])
    order = order[owners[order].argsort(kind="stable")]
    firsts, ends, owners = np.array([firsts[order], ends[order], numbers[owners[order]]], np.int32)
    bounds = np.append(0, counts[is_kept].cumsum())
    candidates = Candidates(firsts, ends, owners, bounds, freedom[is_kept])
    return candidates, {seed: int(numbers[i]) for seed, i in found.items()}


def _find_runs(units: Units) -> np.ndarray:
    is_stop = units.find_tagged(["w"]) | units.find("的了是等在有叫称到")
    n_stops = np.append(0, is_stop.cumsum())
    is_edge = ~(units.find_function_words() | units.find("·•・&+及"))
    runs = []
    for length in range(1, MAX_UNITS + 1):
        firsts = np.flatnonzero(n_stops[length:] == n_stops[:-length])
        n_chars = units.offsets[firsts + length] - units.offsets[firsts]
        fits = (n_chars > 1) & (n_chars <= MAX_CHARS)
        fits &= is_edge[firsts] & is_edge[firsts + length - 1]
        runs.append(np.stack([firsts[fits], firsts[fits] + length]))
    return np.concatenate(runs, axis=1)


def _find_titles(units: Units) -> np.ndarray:
    """What brackets or quotes enclose may hold any word, and is taken with them and without."""
    found = []
    breaks = np.flatnonzero(units.find("\n"))
    for opening, closing in map(list, _BRACKETS):
        marks = np.flatnonzero(units.find([opening, closing]))
        is_opening = units.find([opening])[marks]
        is_pair = is_opening[:-1] & ~is_opening[1:]
        lefts, rights = marks[:-1][is_pair], marks[1:][is_pair]
        n_chars = units.offsets[rights] - units.offsets[lefts + 1]
        fits = (n_chars > 1) & (n_chars <= MAX_CHARS)
        fits &= breaks.searchsorted(lefts) == breaks.searchsorted(rights)
        found += [np.stack([lefts[fits] + i, rights[fits] + 1 - i]) for i in (0, 1)]
    return np.concatenate(found, axis=1)


def _find_seed(units: Units, seed: str) -> np.ndarray:
    """Return the places where it is whole units."""
    starts, start = [], -1
    while (start := units.normalized.find(seed, start + 1)) >= 0:
        starts.append(start)
    chars = np.array(starts, np.int64) + np.array([[0], [len(seed)]])
    places = units.offsets.searchsorted(chars)
    return places[:, (units.offsets[places] == chars).all(axis=0)]


def _prepare_hashes(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return what gives any substring a 64-bit key in constant time."""
    powers = np.full(len(text) + 1, _BASE).cumprod()
    prefixes = np.zeros(len(text) + 1, np.uint64)
    np.cumsum(encode(text).astype(np.uint64) * powers[:-1], out=prefixes[1:])
    return prefixes, powers


def _measure_freedom(
    units: Units,
    owners: np.ndarray,
    counts: np.ndarray,
    neighbours: np.ndarray,
    is_apart: np.ndarray,
) -> np.ndarray:
    """Return the share of each candidate's places that lack its commonest close neighbour."""
    is_close = ~is_apart[neighbours]
    pairs = owners[is_close] * len(units.words) + units.ids[neighbours[is_close]]
    pairs, n_times = np.unique(pairs, return_counts=True)
    most = np.zeros_like(counts)
    np.maximum.at(most, pairs // len(units.words), n_times)
    return (counts - most + 0.1) / (counts + 0.1)
