"""Noise for training, drawn afresh at each step. None of it is saved with a model."""

import random
from collections.abc import Sequence

import numpy as np
from spacy.util import registry

from ..errors import InputError
from ..examples import Mention
from ..lexicon.dictionaries import MAX_WORD_LENGTH
from ..lexicon.edits import Edit, Edits
from ..lexicon.lattice import Lattice, build_lattice
from ..lexicon.normalize import decode
from ..lexicon.table import Lexicon
from .gold import Gold
from .text import Text, join_texts

_UNLABELLED = Edit()


class Augmenter:
    """Varies the examples, using the names that it has seen in earlier ones.

    swap_rate        the share of names replaced by another with the same label
    join_rate        the share of texts run into the next one with no separator
    hint_rate        the share of texts that see a random part of a made-up word list
    wrong_hint_rate  the wrong entries in that list, for each right one
    """

    def __init__(
        self, swap_rate: float, join_rate: float, hint_rate: float, wrong_hint_rate: float
    ) -> None:
        self.swap_rate, self.join_rate = swap_rate, join_rate
        self.hint_rate, self.wrong_hint_rate = hint_rate, wrong_hint_rate
        if not all(0 <= rate <= 1 for rate in vars(self).values()):
            raise InputError(f"The augmenter's rates must be from 0 to 1, not {vars(self)}.")
        self.reset()

    def reset(self) -> None:
        self._seen: set[tuple[str, str]] = set()
        self._names: dict[str, list[str]] = {}
        self._hints = Edits()

    def observe(self, golds: Sequence[Gold], label_ids: dict[str, int], lexicon: Lexicon) -> None:
        """Take in the batch's new names, and make up wrong list entries in proportion."""
        names = {(gold.text[m.start : m.end], m.label) for gold in golds for m in gold.mentions}
        new = sorted(name for name in names - self._seen if len(name[0]) <= MAX_WORD_LENGTH)
        if not new:
            return
        self._seen.update(new)
        for name, label in new:
            self._names.setdefault(label, []).append(name)
        words = lexicon.normalizer.normalize_words([name for name, _ in new])
        labels = [label_ids[label] for _, label in new]
        entries = list(zip(words, labels, strict=True))
        n_wrong = np.random.binomial(len(new), self.wrong_hint_rate)
        entries += [(word, random.choice(labels)) for word in _draw_words(golds, lexicon, n_wrong)]
        changes: dict[str, Edit] = {}
        for word, label_id in entries:
            known = changes.get(word) or self._hints.words.get(word, _UNLABELLED)
            changes[word] = known.with_label(label_id)
        self._hints = self._hints.updated(changes)

    def swap_names(self, gold: Gold) -> Gold:
        if gold.unknown or not self.swap_rate:
            return gold
        parts, mentions, reached, growth = [], [], 0, 0
        for start, end, label in gold.mentions:
            name = gold.text[start:end]
            if random.random() < self.swap_rate and label in self._names:
                name = random.choice(self._names[label])
            parts += [gold.text[reached:start], name]
            mentions.append(Mention(start + growth, start + growth + len(name), label))
            reached, growth = end, growth + len(name) - (end - start)
        return Gold("".join(parts) + gold.text[reached:], mentions, [])

    def join_sequences(self, text: Text) -> np.ndarray:
        """Return the batch's offsets, less some of those between two texts."""
        inner = text.offsets[1:-1]
        at_break = (text.roles[inner] == 0) | (text.roles[inner - 1] == 0)
        joins = ~at_break & (np.random.random(len(inner)) < self.join_rate)
        return np.delete(text.offsets, 1 + np.flatnonzero(joins))

    def add_hints(self, lattice: Lattice) -> Lattice:
        """Act as if a user had added part of the list, so that the model learns to weigh one."""
        lengths = np.diff(lattice.offsets)
        sees_list, share, has_labels = np.random.random((3, len(lengths)))
        shares = np.repeat(np.where(sees_list < self.hint_rate, share, 0), lengths).tolist()
        unlabelled = np.repeat(has_labels < 0.1, lengths).tolist()
        return lattice.with_edits(
            [
                match._replace(edit=_UNLABELLED) if unlabelled[match.start] else match
                for match in self._hints.match(lattice.codes, lattice.offsets)
                if random.random() < shares[match.start]
            ]
        )


def _draw_words(golds: Sequence[Gold], lexicon: Lexicon, n_words: int) -> list[str]:
    """Draw lexicon words of several characters from the texts."""
    text = join_texts([gold.text for gold in golds])
    lattice = build_lattice(lexicon, text.codes, text.offsets)
    normalized = decode(lattice.codes)
    bounds = zip(lattice.matches.starts.tolist(), lattice.matches.ends.tolist(), strict=True)
    words = sorted({normalized[start:end] for start, end in bounds if end - start > 1})
    return random.sample(words, min(n_words, len(words)))


@registry.misc("spacy-cn-lattice.Augmenter.v1")
def make_augmenter(
    *,
    swap_rate: float = 0.2,
    join_rate: float = 0.3,
    hint_rate: float = 0.5,
    wrong_hint_rate: float = 0.2,
) -> Augmenter:
    return Augmenter(swap_rate, join_rate, hint_rate, wrong_hint_rate)
