"""From gold annotation to a model: its start, and the gradient of each training step."""

import warnings
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..errors import GoldWarning, InputError
from ..inference.batch import Batch, fits, join_texts
from ..inference.windows import cut_pieces
from ..layers.tagger import get_lexicon, get_model_traits
from ..layers.types import Context, Frame, ModelInput, TaggerModel, Target
from ..lexicon.edits import Edits
from ..lexicon.lattice import build_lattice
from ..lexicon.table import Lexicon
from ..types import MAY_START, Record
from .augment import Augmenter

# A longer sequence is cut about this often, so that memory stays bounded.
MAX_MENTION_LENGTH = 1024


def start_model(
    model: TaggerModel, records: Sequence[Record], labels: Sequence[str], lexicon: Lexicon
) -> None:
    takes_unknown = get_model_traits(model).decoder.takes_unknown
    used = [record for record in records if takes_unknown or not record.unknown]
    batch = join_texts([record.text for record in used])
    if n_skipped := len(records) - len(used):
        message = f"This model skips {n_skipped} of {len(records)} texts, for unknown spans."
        warnings.warn(message, GoldWarning, stacklevel=2)
        if not len(batch.codes):
            raise InputError(
                "This model learns from fully labelled texts only, and was given none. Pass some "
                "to nlp.initialize, or use the default config, which learns from partial labels."
            )
    lattice = build_lattice(lexicon, batch.codes, batch.offsets)
    model.initialize(X=ModelInput(lattice), Y=_make_target(batch, used, labels))


def learn(
    model: TaggerModel,
    records: Sequence[Record],
    labels: Sequence[str],
    augmenter: Augmenter,
    context: Context | None,
) -> float:
    """Add the batch's gradient to the model's, and return its loss."""
    lexicon, traits = get_lexicon(model), get_model_traits(model)
    records = drop_unlearnable(records)
    if not traits.decoder.takes_unknown:
        is_used = np.repeat([not r.unknown for r in records], [len(r.text) for r in records])
        records = [record for record in records if not record.unknown]
        context = context and context.select(is_used)
    batch = join_texts([record.text for record in records])
    target, invented = _make_target(batch, records, labels), Edits()
    if traits.reads_lexicon:
        augmenter.observe(records, labels, lexicon)
        batch, invented = augmenter.invent_names(batch, target.mentions, lexicon)
    total = 0.0
    sequences = _cut_long_sequences(augmenter.join_sequences(batch), target.mentions)
    for piece in cut_pieces(sequences, traits.hints.group_size, window=len(batch.codes)):
        chars, offsets = slice(piece.start, piece.end), piece.offsets - piece.start
        gold = target.select(piece.start, piece.end)
        lattice = augmenter.add_hints(build_lattice(lexicon, batch.codes[chars], offsets), invented)
        if not (batch.roles[chars] & MAY_START).any():
            continue
        inputs = ModelInput(
            traits.decoder.prepare(lattice, gold), context and context.select(chars)
        )
        frame, state = Frame(batch.roles[chars], offsets, inputs.lattice), np.random.get_state()
        loss, d_noise = _backprop(model, inputs, frame, gold)
        total += loss
        if loss and augmenter.adversarial_noise:
            # The noise is aimed at this draw of the dropout, so draw the same again.
            np.random.set_state(state)
            noise = augmenter.aim_noise(d_noise, offsets)
            _backprop(model, inputs._replace(noise=noise), frame, gold)
    return total


def _backprop(
    model: TaggerModel, inputs: ModelInput, frame: Frame, target: Target
) -> tuple[float, np.ndarray]:
    output, backprop = model.begin_update(inputs)
    loss, gradient = get_model_traits(model).decoder.loss(output, frame, target)
    # Thinc types a backward pass by the model's input; ours returns the noise's gradient.
    return loss, cast(np.ndarray, backprop(gradient))


def drop_unlearnable(records: Sequence[Record]) -> list[Record]:
    """Warn of each mention that the model could never predict, and make its range unknown."""
    batch = join_texts([record.text for record in records])
    rows = _make_target(batch, records, ()).mentions
    verdicts = iter((fits(batch, rows) & (rows[:, 1] - rows[:, 0] <= MAX_MENTION_LENGTH)).tolist())
    cleaned = []
    for record in records:
        if unfit := {mention for mention in record.spans if not next(verdicts)}:
            start, end, label = min(unfit)
            warnings.warn(
                f"The {label} entity {record.text[start:end][:40]!r} starts or ends with "
                "whitespace or a zero-width character, crosses a line break, or has over "
                f"{MAX_MENTION_LENGTH} characters. It is left unknown, with {len(unfit) - 1} more "
                "in its text. Correct its offsets to train on it.",
                GoldWarning,
                stacklevel=2,
            )
            unknown = sorted([*record.unknown, *(m[:2] for m in record.mentions if m in unfit)])
            mentions = [m for m in record.mentions if m not in unfit]
            overlapping = [m for m in record.overlapping if m not in unfit]
            record = Record(record.text, mentions, unknown, overlapping)
        cleaned.append(record)
    return cleaned


def _make_target(batch: Batch, records: Sequence[Record], labels: Sequence[str]) -> Target:
    ids = {label: i for i, label in enumerate(labels)}
    mentions, unknown = [], []
    for at, record in zip(batch.text_offsets.tolist(), records, strict=False):
        mentions += [(at + m.start, at + m.end, ids.get(m.label, -1)) for m in record.spans]
        unknown += [(at + start, at + end) for start, end in record.unknown]
    rows = np.array(mentions, np.int64).reshape(-1, 3)
    return Target(rows, np.array(unknown, np.int64).reshape(-1, 2), len(labels))


def _cut_long_sequences(offsets: np.ndarray, mentions: np.ndarray) -> np.ndarray:
    """A cut that falls inside a mention moves back to its start, or that of those it overlaps."""
    step, ends = MAX_MENTION_LENGTH, np.maximum.accumulate(mentions[:, 1])
    is_clear = mentions[:, 0] >= np.append(0, ends)[:-1]
    starts = np.maximum.accumulate(mentions[:, 0] * is_clear)
    cuts = []
    for i in np.flatnonzero(np.diff(offsets) > step):
        for cut in range(offsets[i] + step, offsets[i + 1], step):
            following = ends.searchsorted(cut, "right")
            cuts.append(min([cut, *starts[following : following + 1]]))
    return np.union1d(offsets, cuts) if cuts else offsets
