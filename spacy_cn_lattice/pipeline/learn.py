"""From gold annotation to a model: its start, and the gradient of each training step."""

import warnings
from collections.abc import Sequence
from typing import cast

import numpy as np
from wasabi import msg

from ..crf.scheme import OUTSIDE, UNKNOWN, count_tags, mask_from_gold, mask_from_roles, write_tags
from ..errors import GoldWarning, InputError
from ..layers.fitted import fit
from ..layers.tagger import add_labels, get_lexicon
from ..layers.traits import Trait, get_traits
from ..layers.types import TaggerModel
from ..lexicon.edits import Edits
from ..lexicon.lattice import Context, Lattice, build_lattice
from ..lexicon.table import Lexicon
from .augment import Augmenter
from .decode import GROUP_SIZE, WINDOW, cut_pieces
from .gold import Gold
from .text import Text, fits, join_texts
from .units import cut_at_gold, get_units


def start_model(
    model: TaggerModel, golds: Sequence[Gold], label_ids: dict[str, int], lexicon: Lexicon
) -> None:
    """Draw new weights, or fit them if the model learns in one go."""
    traits, n_texts = get_traits(model), len(golds)
    golds = _select(golds, traits)
    if len(golds) < n_texts:
        msg.warn(f"This model skips {n_texts - len(golds)} of {n_texts} texts, for unknown spans.")
    text = join_texts([gold.text for gold in golds])
    if not len(text.codes) and (Trait.FITTED in traits or len(golds) < n_texts):
        raise InputError(
            "This model learns from fully labelled texts only, and was given none. Pass some to "
            "nlp.initialize, or use the default config, which also learns from partial labels."
        )
    lattice = build_lattice(lexicon, text.codes, text.offsets)
    if Trait.FITTED in traits:
        tags = _get_tags(text, golds, _get_rows(text, golds, label_ids))
        fit(model, lattice, tags, count_tags(len(label_ids)))
    else:
        model.initialize(X=lattice)
        add_labels(model, len(label_ids))


def _select(golds: Sequence[Gold], traits: Trait) -> Sequence[Gold]:
    return [gold for gold in golds if not gold.unknown] if Trait.FULL_GOLD in traits else golds


def learn(
    model: TaggerModel,
    golds: Sequence[Gold],
    label_ids: dict[str, int],
    augmenter: Augmenter,
    context: Context | None,
) -> float:
    """Add the batch's gradient to the model's, and return its loss."""
    lexicon, traits = get_lexicon(model), get_traits(model)
    if Trait.FITTED in traits:
        return 0.0
    golds = drop_unlearnable(golds)
    if context is not None and Trait.FULL_GOLD in traits:
        context = context.select(
            np.repeat([not g.unknown for g in golds], [len(g.text) for g in golds])
        )
    golds = _select(golds, traits)
    if Trait.LEXICON in traits:
        augmenter.observe(golds, label_ids, lexicon)
    text = join_texts([gold.text for gold in golds])
    mentions = _get_rows(text, golds, label_ids)
    tags = _get_tags(text, golds, mentions)
    invented = Edits()
    if Trait.LEXICON in traits:
        text, invented = augmenter.invent_names(text, mentions, lexicon)
    total = 0.0
    sequences = _cut_long_sequences(augmenter.join_sequences(text), tags)
    for piece in cut_pieces(sequences, traits, WINDOW):
        chars, offsets = slice(*piece.offsets[[0, -1]]), piece.offsets - piece.offsets[0]
        lattice = augmenter.add_hints(build_lattice(lexicon, text.codes[chars], offsets), invented)
        if context is not None:
            lattice = lattice._replace(context=context.select(chars))
        if Trait.TAGS_WORDS in traits:
            lattice = cut_at_gold(lattice, tags[chars])
        units = get_units(lattice, text.roles[chars], traits)
        if not len(units.roles):
            continue
        legal = mask_from_roles(units.roles, count_tags(len(label_ids)))
        target = (legal, mask_from_gold(units.get_tags(tags[chars]), legal), units.offsets)
        state = np.random.get_state()
        loss, d_noise = _backprop(model, lattice, *target)
        total += loss
        if augmenter.adversarial_noise:
            # The noise is aimed at this draw of the dropout, so draw the same again.
            np.random.set_state(state)
            _backprop(model, augmenter.add_noise(lattice, d_noise), *target)
    return total


def _backprop(
    model: TaggerModel, lattice: Lattice, legal: np.ndarray, gold: np.ndarray, offsets: np.ndarray
) -> tuple[float, np.ndarray]:
    potentials, backprop = model.begin_update(lattice)
    get_loss = model.get_ref("head").attrs["get_loss"]
    loss, gradient = get_loss(potentials, legal, gold, offsets)
    # Thinc types a backward pass by the model's input; ours returns the noise's gradient.
    return loss, cast(np.ndarray, backprop(gradient))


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
