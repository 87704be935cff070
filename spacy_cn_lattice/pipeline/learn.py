"""One training step: from gold annotation to the gradients of a model."""

import warnings
from collections.abc import Sequence

import numpy as np

from ..crf.scheme import OUTSIDE, UNKNOWN, count_tags, mask_from_gold, mask_from_roles, write_tags
from ..errors import GoldWarning
from ..layers.tagger import get_lexicon
from ..layers.types import TaggerModel
from ..lexicon.lattice import Lattice, build_lattice
from .augment import Augmenter
from .decode import GROUP_SIZE, cut_pieces
from .gold import Gold
from .text import Text, fits, join_texts


def learn(
    model: TaggerModel, golds: Sequence[Gold], label_ids: dict[str, int], augmenter: Augmenter
) -> float:
    """Add the batch's gradient to the model's, and return its loss."""
    lexicon = get_lexicon(model)
    golds = drop_unlearnable(golds)
    augmenter.observe(golds, label_ids, lexicon)
    text = join_texts([gold.text for gold in golds])
    mentions = _get_rows(text, golds, label_ids)
    tags = _get_tags(text, golds, mentions)
    text, invented = augmenter.invent_names(text, mentions, lexicon)
    total = 0.0
    for piece in cut_pieces(_cut_long_sequences(augmenter.join_sequences(text), tags)):
        chars, offsets = slice(*piece.offsets[[0, -1]]), piece.offsets - piece.offsets[0]
        lattice = augmenter.add_hints(build_lattice(lexicon, text.codes[chars], offsets), invented)
        legal = mask_from_roles(text.roles[chars], count_tags(len(label_ids)))
        gold = mask_from_gold(tags[chars], legal)
        state = np.random.get_state()
        loss, d_noise = _backprop(model, lattice, legal, gold)
        total += loss
        if augmenter.adversarial_noise:
            # The noise is aimed at this draw of the dropout, so draw the same again.
            np.random.set_state(state)
            _backprop(model, augmenter.add_noise(lattice, d_noise), legal, gold)
    return total


def _backprop(
    model: TaggerModel, lattice: Lattice, legal: np.ndarray, gold: np.ndarray
) -> tuple[float, np.ndarray]:
    potentials, backprop = model.begin_update(lattice)
    get_loss = model.get_ref("head").attrs["get_loss"]
    loss, gradient = get_loss(potentials, legal, gold, lattice.offsets)
    return loss, backprop(gradient)


def drop_unlearnable(golds: Sequence[Gold]) -> list[Gold]:
    """Warn of each mention that the model could never predict, and make its range unknown."""
    text = join_texts([gold.text for gold in golds])
    rows = _get_rows(text, golds, {})
    verdicts = iter((fits(text, rows) & (rows[:, 1] - rows[:, 0] <= GROUP_SIZE)).tolist())
    cleaned = []
    for gold in golds:
        if unfit := {mention for mention in gold.mentions if not next(verdicts)}:
            start, end, label = min(unfit)
            warnings.warn(
                f"The {label} entity {gold.text[start:end][:40]!r} starts or ends with whitespace "
                f"or a zero-width character, crosses a line break, or has over {GROUP_SIZE} "
                f"characters. It is left unknown, with {len(unfit) - 1} more in its text. Correct "
                "its offsets to train on it.",
                GoldWarning,
                stacklevel=2,
            )
            unknown = sorted([*gold.unknown, *(mention[:2] for mention in unfit)])
            gold = Gold(gold.text, [m for m in gold.mentions if m not in unfit], unknown)
        cleaned.append(gold)
    return cleaned


def _get_rows(text: Text, golds: Sequence[Gold], label_ids: dict[str, int]) -> np.ndarray:
    rows = [
        (first + start, first + end, label_ids.get(label, -1))
        for first, gold in zip(text.text_offsets.tolist(), golds, strict=False)
        for start, end, label in gold.mentions
    ]
    return np.array(rows, np.int64).reshape(-1, 3)


def _get_tags(text: Text, golds: Sequence[Gold], mentions: np.ndarray) -> np.ndarray:
    tags = np.full(len(text.codes), OUTSIDE)
    for first, gold in zip(text.text_offsets, golds, strict=False):
        for start, end in gold.unknown:
            tags[first + start : first + end] = UNKNOWN
    write_tags(tags, mentions)
    return tags


def _cut_long_sequences(offsets: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """Cut about every GROUP_SIZE characters, never inside a mention, so memory stays bounded."""
    cuts = []
    for i in np.flatnonzero(np.diff(offsets) > GROUP_SIZE):
        for cut in range(offsets[i] + GROUP_SIZE, offsets[i + 1], GROUP_SIZE):
            # Step back over M and E tags, to the mention's B.
            while tags[cut] > OUTSIDE and tags[cut] % 4 >= 2:
                cut -= 1
            cuts.append(cut)
    return np.union1d(offsets, cuts) if cuts else offsets
