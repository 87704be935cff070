"""What the pretrained encoder says of each candidate: its edges, and its likeness to the seeds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.chars import CharEngine
from ..inference.batch import join_texts
from ..inference.windows import cut_pieces
from ..kernels.compiled import lean_kernel
from ..layers.ops import add_row, add_weighted
from ..layers.pretrained.encoder import read_encoder
from ..layers.pretrained.guesses import Guesser, Guesses
from ..lexicon.vectors import to_unit_length
from .candidates import Candidates
from .units import Units

# In characters: so many stay in the cache, and a longer line is read in windows.
_GROUP_SIZE, _WINDOW = 1024, 4096
# A class is described from this many places of its seeds, with this many characters on each side.
_MAX_PLACES, _REACH = 200, 40
_TINY = 1e-6


class Opinions(NamedTuple):
    """Each is a mean over a candidate's places, and at most 1."""

    is_mention: np.ndarray  # (n_candidates,) it is exactly a mention, of any kind
    is_whole: np.ndarray  # (n_candidates,) the same, given that it lies in mentions at all
    kinds: np.ndarray  # (n_classes, n_candidates) its kinds are like the seeds', "none" included
    named_kinds: np.ndarray  # (n_classes, n_candidates) the same, without "none"
    states: np.ndarray  # (n_classes, n_candidates) its vector is like the seeds'


class _Spans(NamedTuple):
    places: np.ndarray
    is_mention: np.ndarray
    is_whole: np.ndarray
    kinds: np.ndarray
    states: np.ndarray
    background: np.ndarray  # the mean state of the text that they were read in


def ask_encoder(units: Units, candidates: Candidates, classes: Sequence[Sequence[int]]) -> Opinions:
    """Read the text once, a piece at a time, and keep a few numbers for each candidate."""
    guess = Guesser(read_encoder("small"), CharEngine)
    starts, stops = units.offsets[candidates.firsts], units.offsets[candidates.ends]
    # To the encoder, a title is what lies inside its brackets.
    is_title = units.find("《〈“「『【")[candidates.firsts] & (stops - starts > 2)
    starts, stops = starts + is_title, stops - is_title
    described = [_describe(guess, units.text, starts, stops, candidates, s) for s in classes]
    kinds, states, backgrounds = map(np.array, zip(*described, strict=True))
    centre = backgrounds.mean(axis=0)
    roots, named, states = (
        to_unit_length(x).T.astype(np.float32) for x in (kinds**0.5, kinds[:, 1:], states - centre)
    )
    sums = np.zeros((len(candidates.counts), 2 + 3 * len(classes)), np.float32)
    for spans in _read(guess, units.text, starts, stops):
        columns = [
            spans.is_mention,
            spans.is_whole,
            np.sqrt(spans.kinds) @ roots,
            _compare(spans.kinds[:, 1:], named),
            _compare(spans.states - centre, states),
        ]
        owners, rows = candidates.owners[spans.places], np.column_stack(columns)
        add_weighted(sums, owners, rows, np.arange(len(rows)), np.ones(len(rows), np.float32))
    means = sums.T / candidates.counts.astype(np.float32)
    return Opinions(means[0], means[1], *np.split(means[2:], 3))


def _compare(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return cosines. The columns have the length 1."""
    return rows @ columns / np.sqrt(np.einsum("ij,ij->i", rows, rows) + _TINY**4)[:, None]


def weigh_opinions(
    opinions: Opinions, number: int, seeds: Sequence[int]
) -> tuple[np.ndarray, float]:
    """Return the encoder's part of each candidate's log odds, and the weight of the other part.

    Its edges count as far as it takes the seeds for mentions, and the templates make up the rest.
    The weights are those of a logistic regression on dev sets, which benchmarks/README.md names.
    """
    trust = min(1.0, 2 * float(opinions.is_mention[seeds].mean()))
    likeness = 3.8 * opinions.kinds[number] + 3.2 * opinions.states[number]
    edges = 0.25 * np.log(opinions.is_mention + 0.01) + 0.5 * np.log(opinions.is_whole + 0.01)
    as_mention = 2.1 + edges + 1.7 * opinions.named_kinds[number]
    return likeness + trust * as_mention - 8.3, 0.21 - 0.13 * trust


def _describe(
    guess: Guesser,
    text: str,
    starts: np.ndarray,
    stops: np.ndarray,
    candidates: Candidates,
    seeds: Sequence[int],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the seeds' mean kinds and state, and the mean state of the text around them."""
    seeds = seeds[:_MAX_PLACES]
    # Each seed has an equal say, and is read at places from all over the text.
    steps = np.linspace(0, 1, _MAX_PLACES // len(seeds), endpoint=False)
    places = np.concatenate(
        [candidates.bounds[seed] + (steps * candidates.counts[seed]).astype(int) for seed in seeds]
    )
    places, weights = np.unique(places, return_counts=True)
    starts, stops = starts[places], stops[places]
    lefts = np.maximum(starts - _REACH, 0)
    windows = [text[a : b + _REACH] + "\n" for a, b in zip(lefts, stops, strict=True)]
    shifts = np.cumsum([0, *map(len, windows[:-1])]) - lefts
    read = list(_read(guess, "".join(windows), starts + shifts, stops + shifts))
    kinds = sum(weights[spans.places] @ spans.kinds for spans in read) / weights.sum()
    states = sum(weights[spans.places] @ spans.states for spans in read) / weights.sum()
    return kinds, states, np.mean([spans.background for spans in read], axis=0)


def _read(guess: Guesser, text: str, starts: np.ndarray, stops: np.ndarray) -> Iterator[_Spans]:
    batch, order = join_texts([text]), starts.argsort()
    ordered = starts[order]
    for piece in cut_pieces(batch.offsets, _GROUP_SIZE, _WINDOW):
        places = order[slice(*ordered.searchsorted([piece.start, piece.end]))]
        if len(places):
            first, end = piece.offsets[[0, -1]]
            guesses = guess(batch.codes[first:end], piece.offsets - first)
            bounds = starts[places] - first, np.minimum(stops[places], end) - first
            yield _measure(guesses, places, *bounds)


def _measure(guesses: Guesses, places: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> _Spans:
    inside = guesses.kinds[:, 1:].sum(axis=1) + _TINY
    # How likely a mention is to go on from each character to the next, if either is in one.
    goes_on = ((inside - guesses.ends)[:-1] + (inside - guesses.starts)[1:]) / 2
    goes_on /= np.maximum(inside[:-1], inside[1:])
    logs = np.append(0, np.log(np.maximum(goes_on, 1e-3)).cumsum(dtype=np.float64))
    holds = np.exp(logs[stops - 1] - logs[starts], dtype=np.float32)
    edges = np.sqrt(guesses.starts[starts] * guesses.ends[stops - 1])
    return _Spans(
        places,
        holds * edges,
        holds * edges / np.sqrt(inside[starts] * inside[stops - 1]),
        _average(guesses.kinds, starts, stops),
        _average(guesses.states, starts, stops),
        guesses.states.mean(axis=0),
    )


def _average(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    means = np.zeros((len(starts), rows.shape[1]), np.float32)
    _add_shares(means, rows, starts, stops)
    return means


@lean_kernel
def _add_shares(means: np.ndarray, rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    for place in range(len(starts)):
        for i in range(starts[place], stops[place]):
            add_row(means, place, rows, i, 1 / (stops[place] - starts[place]))
