"""Set expansion: from a few names of each class to more, by templates and the encoder."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..errors import InputError
from ..lexicon.dictionaries import check_word
from ..lexicon.vectors import Vectors, read_vectors, to_unit_length
from ..textio.texts import Texts, read_texts
from .candidates import Candidates, collect_candidates
from .encoded import ask_encoder, weigh_opinions
from .templates import TEMPLATES, build_shapes, build_templates, describe_template, score_view
from .units import Units, cut_units, normalize_words

N_ROUNDS, N_PROMOTED = 5, 3
MIN_CONFIDENCE = 0.2
# A promoted name counts for less than a seed, and the seeds alone keep a share of each score.
_TRUST, _SEEDS_SHARE = 0.6, 0.35
# A candidate is a fragment if it cuts into better names at more than this share of its places.
_MAX_CUTTING = 0.6
# Templates and shapes that score this much give a name half of their support.
_EVEN_SCORE, _SCORE_SCALE = 8.0, 2.5
_VECTOR_WEIGHT = 4.0


class FoundName(NamedTuple):
    text: str
    label: str
    confidence: float
    template: str
    sentence: str

    def to_row(self) -> list[str]:
        return [self.text, self.label, f"{self.confidence:.3f}", self.template, self.sentence]


@dataclass(frozen=True)
class Expansion:
    names: list[FoundName]  # best first
    missing: list[str]  # the seeds that never occur
    units: Units = field(repr=False)


def expand(
    texts: Texts,
    seeds: Mapping[str, Sequence[str]],
    *,
    top: int | None = 50,
    min_confidence: float = MIN_CONFIDENCE,
    vectors: str | Path | None = None,
) -> Expansion:
    """Find up to `top` more names for each label. A name goes to the label that it fits best."""
    keys = _check_seeds(seeds)
    table = None if vectors is None else read_vectors(vectors)
    units = cut_units(read_texts(texts), list(keys))
    candidates, found = collect_candidates(units, list(keys))
    missing = [seed for key, (seed, _) in keys.items() if key not in found]
    if not found:
        raise InputError(f"No seed occurs in the text: {', '.join(missing)}. Give some that do.")
    classes = {label: [found[key] for key in found if keys[key][1] == label] for label in seeds}
    classes = {label: ids for label, ids in classes.items() if ids}
    opinions = ask_encoder(units, candidates, list(classes.values()))
    search = _Search(units, candidates)
    for i, (label, ids) in enumerate(classes.items()):
        base, weight = weigh_opinions(opinions, i, ids)
        if table is not None:
            base += _score_vectors(units, candidates, table, ids)
        search.add_class(label, ids, base, weight)
    for _ in range(N_ROUNDS):
        search.promote()
    names = [n for group in search.classes for n in search.list_names(group, top, min_confidence)]
    for seed in missing:
        warnings.warn(f"The seed {seed} never occurs in the text.", stacklevel=2)
    if not names:
        warnings.warn(
            "Found no names. Give more text or seeds, or lower `min_confidence`.", stacklevel=2
        )
    return Expansion(sorted(names, key=lambda name: -name.confidence), missing, units)


def _check_seeds(seeds: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, str]]:
    """Return each seed and its label, under its normalised form."""
    if not isinstance(seeds, Mapping):
        raise InputError(f"`seeds` is {seeds!r}. Give a dict from each label to its names.")
    keys: dict[str, tuple[str, str]] = {}
    for label, names in seeds.items():
        if isinstance(names, str) or not names:
            raise InputError(f"The seeds of {label} are {names!r}. Give a list of a few names.")
        for name in names:
            check_word(name)
            _, other = keys.setdefault(normalize_words([name.strip()])[0], (name, label))
            if other != label:
                raise InputError(f"{name} is a seed of both {other} and {label}. Keep one.")
    return keys


def _get_prior(units: Units, candidates: Candidates, seeds: Sequence[int]) -> np.ndarray:
    """Favour what stands free and recurs, and has no more of a phrase about it than the seeds."""
    prior = 2 * np.log(candidates.freedom) + 0.3 * np.log(np.minimum(candidates.counts, 20))
    is_title = units.find("《〈“「『【")[candidates.firsts[candidates.bounds[:-1]]]
    costs = (
        (1.0, units.find_function_words() | units.find_tagged("dftmq")),
        (1.0, units.find_tagged("v")),
        (0.6, np.ones(len(units.ids))),
        (0.3, np.diff(units.offsets) == 1),
    )
    for cost, flags in costs:
        counts = np.where(is_title, 0, candidates.sum_units(flags))
        prior -= cost * np.maximum(0, counts - max(counts[seeds].max(), flags.all()))
    return prior


def _score_vectors(
    units: Units, candidates: Candidates, table: Vectors, seeds: Sequence[int]
) -> np.ndarray:
    """A name counts as the mean of its words' vectors, each of length 1 or 0."""
    rows = dict(zip(normalize_words(table.words)[::-1], table.rows[::-1].tolist(), strict=True))
    centred = np.vstack([table.table - table.table.mean(axis=0), np.zeros_like(table.table[0])])
    vectors = to_unit_length(centred[[rows.get(word, -1) for word in units.words]])
    places = map(candidates.get_bounds, seeds)
    centre = sum(vectors[units.ids[firsts[0] : ends[0]]].mean(axis=0) for firsts, ends in places)
    likeness = vectors @ centre / max(float(np.linalg.norm(centre)), 1e-9)
    n_vectors = candidates.sum_units(np.linalg.norm(vectors, axis=1)[units.ids])
    means = candidates.sum_units(likeness[units.ids]) / np.maximum(n_vectors, 1)
    # Centred, so that a confidence means much the same with vectors as without.
    return _VECTOR_WEIGHT * (means - 0.3)


@dataclass
class _Class:
    label: str
    seeds: list[int]
    known: list[int]  # the seeds, then the promoted names
    prior: np.ndarray
    base: np.ndarray  # the part of each score that comes from vectors
    weight: float  # of the part that comes from templates and shapes
    by_seeds: np.ndarray = field(init=False)
    scores: np.ndarray = field(init=False)

    @property
    def trust(self) -> np.ndarray:
        return np.where(np.arange(len(self.known)) < len(self.seeds), 1.0, _TRUST)


class _Search:
    def __init__(self, units: Units, candidates: Candidates) -> None:
        self.units, self.candidates = units, candidates
        self.views = [*build_templates(units, candidates), *build_shapes(units, candidates)]
        self.classes: list[_Class] = []

    def add_class(self, label: str, seeds: list[int], base: np.ndarray, weight: float) -> None:
        prior = _get_prior(self.units, self.candidates, seeds)
        group = _Class(label, seeds, list(seeds), prior.astype(np.float32), base, weight)
        group.by_seeds = group.scores = self._score(group)
        self.classes.append(group)

    def promote(self) -> None:
        for group in self.classes:
            known = [name for other in self.classes for name in other.known]
            group.known += islice(self._rank(group, known, MIN_CONFIDENCE), N_PROMOTED)
        for group in self.classes:
            group.scores = _SEEDS_SHARE * group.by_seeds + (1 - _SEEDS_SHARE) * self._score(group)

    def list_names(self, group: _Class, top: int | None, least: float) -> Iterator[FoundName]:
        units, candidates = self.units, self.candidates
        templates = [
            (view, score_view(view, candidates, group.known, group.trust)[1])
            for view in self.views
            if view.name in TEMPLATES
        ]
        seeds = [seed for other in self.classes for seed in other.seeds]
        odds = self._temper(group)
        # Tempering changes the order only among the names that pass the usual cut-off.
        limit = None if top is None else top + int((odds >= logit(MIN_CONFIDENCE)).sum())
        ranked = islice(self._rank(group, seeds, least), limit)
        names = [name for name in ranked if odds[name] >= logit(least)]
        for name in sorted(names, key=lambda name: -odds[name])[:top]:
            places = candidates.get_places(name)
            worth = np.array([np.append(w, 0)[view.values[places]] for view, w in templates])
            i = worth.sum(axis=0).argmax()
            view, place = templates[worth[:, i].argmax()][0], places.start + i
            bounds = candidates.firsts[place], candidates.ends[place]
            yield FoundName(
                units.get_text(*bounds),
                group.label,
                float(expit(odds[name])),
                describe_template(view, place, units, candidates),
                units.get_sentence(*bounds),
            )

    def _temper(self, group: _Class) -> np.ndarray:
        """Return the log odds of each candidate's confidence.

        The encoder can put a name on the list. To lead it, a name must recur in the templates too.
        """
        by_templates, counts = (group.scores - group.base) / group.weight, self.candidates.counts
        support = expit((by_templates - _EVEN_SCORE) / _SCORE_SCALE) * counts / (counts + 1)
        scores, cut = group.scores.astype(np.float64), logit(MIN_CONFIDENCE)
        # The root keeps most names from crowding just above the cut-off.
        return np.minimum(scores, cut) + 3 * np.sqrt(support * np.maximum(scores - cut, 0))

    def _score(self, group: _Class) -> np.ndarray:
        scores = group.prior.copy()
        for view in self.views:
            scores += score_view(view, self.candidates, group.known, group.trust)[0]
        return group.base + group.weight * scores

    def _rank(self, group: _Class, taken: Sequence[int], least: float) -> Iterator[int]:
        """Yield the class's best candidates that are neither taken nor fragments."""
        candidates = self.candidates
        is_open = group.scores >= logit(least)
        is_open[taken] = False
        is_earlier = True
        for other in self.classes:
            is_earlier &= other is not group
            is_open &= other.scores < group.scores if is_earlier else other.scores <= group.scores
        is_inner = np.zeros(len(self.units.offsets), bool)

        def claim(firsts: np.ndarray, ends: np.ndarray) -> None:
            for step in range(1, (ends - firsts).max()):
                is_inner[(firsts + step)[firsts + step < ends]] = True

        for name in taken:
            claim(*candidates.get_bounds(name))
        names = np.flatnonzero(is_open)
        for name in names[np.argsort(-group.scores[names], kind="stable")].tolist():
            firsts, ends = candidates.get_bounds(name)
            if (is_inner[firsts] | is_inner[ends]).mean() <= _MAX_CUTTING:
                claim(firsts, ends)
                yield name
