"""Noise for training, drawn afresh at each step. None of it is saved with a model."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from spacy.util import registry

from ..errors import check_share
from ..inference.batch import Batch, join_texts
from ..lexicon.dictionaries import MAX_WORD_LENGTH
from ..lexicon.edits import Edit, Edits
from ..lexicon.lattice import Lattice, build_lattice
from ..lexicon.normalize import decode
from ..lexicon.table import Lexicon
from ..types import ANY_ROLE, Record

_UNLABELLED = Edit()
_UNLABELLED_RATE = 0.1


@registry.misc("spacy-cn-lattice.Augmenter.v1")
def make_augmenter(
    *,
    adversarial_noise: float = 0.2,
    join_rate: float = 0.3,
    hint_rate: float = 0.5,
    wrong_hint_rate: float = 0.1,
    invented_name_rate: float = 0.02,
) -> "Augmenter":
    """
    adversarial_noise: how far a second pass moves each character's features; 0 skips that pass.
    join_rate: the share of texts that run into the next one with no separator.
    hint_rate: the share of texts that see a random part of a made-up word list.
    wrong_hint_rate: the wrong entries in that list, for each right one.
    invented_name_rate: the share of names replaced by a listed name of random characters. The
        model soon knows the real ones by heart, and would have no reason to consult the list.
    """
    return Augmenter(adversarial_noise, join_rate, hint_rate, wrong_hint_rate, invented_name_rate)


@registry.misc("spacy-cn-lattice.Augmenter.v2")
def make_consistent_augmenter(
    *,
    adversarial_noise: float = 0.2,
    join_rate: float = 0.3,
    hint_rate: float = 0.5,
    wrong_hint_rate: float = 0.1,
    invented_name_rate: float = 0.05,
) -> "Augmenter":
    """The same, but the second pass moves every character, and learns to agree with the first.

    The noise is aimed by the gold. A pretrained model that learnt the gold under it would learn to
    read the answer from the noise, and do worse without it.
    """
    rates = join_rate, hint_rate, wrong_hint_rate, invented_name_rate
    return Augmenter(adversarial_noise, *rates, learns_agreement=True)


@dataclass
class Augmenter:
    adversarial_noise: float
    join_rate: float
    hint_rate: float
    wrong_hint_rate: float
    invented_name_rate: float
    learns_agreement: bool = False

    def __post_init__(self) -> None:
        self.reset()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dataclass_fields__:
            check_share(f"The augmenter's {name}", value)
        super().__setattr__(name, value)

    def reset(self) -> None:
        self._seen: set[tuple[str, str]] = set()
        self._hints = Edits()

    def observe(self, records: Sequence[Record], labels: Sequence[str], lexicon: Lexicon) -> None:
        """Add the batch's new names to the made-up list, with wrong entries in proportion."""
        names = {(r.text[m.start : m.end], m.label) for r in records for m in r.spans}
        new = sorted(name for name in names - self._seen if len(name[0]) <= MAX_WORD_LENGTH)
        if not new:
            return
        self._seen.update(new)
        words = lexicon.normalizer.normalize_words([name for name, _ in new])
        ids = [labels.index(label) for _, label in new]
        entries = list(zip(words, ids, strict=True))
        n_wrong = np.random.binomial(len(new), self.wrong_hint_rate)
        entries += [(word, random.choice(ids)) for word in _draw_words(records, lexicon, n_wrong)]
        changes: dict[str, Edit] = {}
        for word, label_id in entries:
            known = changes.get(word) or self._hints.get(word) or _UNLABELLED
            changes[word] = known.with_label(label_id)
        self._hints = self._hints.updated(changes)

    def invent_names(
        self, batch: Batch, mentions: np.ndarray, lexicon: Lexicon
    ) -> tuple[Batch, Edits]:
        """Respell some (start, end, label) rows with the characters of all, and list them."""
        lengths = mentions[:, 1] - mentions[:, 0]
        is_drawn = np.random.random(len(mentions)) < self.invented_name_rate
        is_word = (lengths > 1) & (lengths <= MAX_WORD_LENGTH)
        if not len(chosen := mentions[is_drawn & is_word]):
            return batch, Edits()
        places = np.concatenate([np.arange(start, end) for start, end, _ in mentions])
        codes, invented = lexicon.normalizer(batch.codes), {}
        alphabet = codes[places[batch.roles[places] == ANY_ROLE]]
        is_respelt = np.zeros(len(codes), bool)
        for start, end, _ in chosen.tolist():
            codes[start:end] = np.random.choice(alphabet, end - start)
            is_respelt[start:end] = True
        # A name inside a respelt one is new too.
        for start, end, label in mentions[is_word & is_respelt[mentions[:, 0]]].tolist():
            if is_respelt[end - 1]:
                invented[decode(codes[start:end])] = Edit((label,))
        return batch._replace(codes=codes), Edits(invented)

    def join_sequences(self, batch: Batch) -> np.ndarray:
        """Return the batch's offsets, less some of those between two texts."""
        inner = batch.offsets[1:-1]
        at_break = (batch.roles[inner] == 0) | (batch.roles[inner - 1] == 0)
        joins = ~at_break & (np.random.random(len(inner)) < self.join_rate)
        return np.delete(batch.offsets, 1 + np.flatnonzero(joins))

    def add_hints(self, lattice: Lattice, invented: Edits) -> Lattice:
        """Act as if a user had added part of the list, so that the model learns to weigh one."""
        lengths = np.diff(lattice.offsets)
        sees_list, share, has_labels = np.random.random((3, len(lengths)))
        shares = np.repeat(np.where(sees_list < self.hint_rate, share, 0), lengths).tolist()
        unlabelled = np.repeat(has_labels < _UNLABELLED_RATE, lengths).tolist()
        codes, offsets = lattice.codes, lattice.offsets
        found = self._hints.match(codes, offsets, lambda start: random.random() < shares[start])
        hints = [m._replace(edit=_UNLABELLED) if unlabelled[m.start] else m for m in found]
        return lattice.with_edits(hints + invented.match(codes, offsets))

    def aim_noise(self, d_noise: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Move each sequence's features a fixed distance the way that most raises the loss."""
        if self.learns_agreement:
            offsets = np.arange(len(d_noise) + 1)
        lengths = np.diff(offsets)
        squares = np.add.reduceat(np.einsum("ij,ij->i", d_noise, d_noise), offsets[:-1])
        scales = self.adversarial_noise * np.sqrt(lengths / (squares + 1e-30))
        return d_noise * scales.astype(np.float32).repeat(lengths)[:, None]


def _draw_words(records: Sequence[Record], lexicon: Lexicon, n_words: int) -> list[str]:
    """Draw lexicon words of several characters from the texts."""
    drawn = random.sample(list(records), min(2 * n_words, len(records)))
    batch = join_texts([record.text for record in drawn])
    lattice = build_lattice(lexicon, batch.codes, batch.offsets)
    normalized = decode(lattice.codes)
    bounds = lattice.matches.list_bounds()
    words = sorted({normalized[start:end] for start, end in bounds if end - start > 1})
    return random.sample(words, min(n_words, len(words)))
