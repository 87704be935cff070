"""From gold annotation to a model: its start, and the gradient of each training step."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np

from ..errors import GoldWarning, InputError
from ..inference.batch import Batch, fits, join_texts
from ..layers.architectures import takes_whole_encoder
from ..layers.heads.flat import TagDecoder
from ..layers.passes import PASS
from ..layers.pretrained.encoder import PretrainedEncoder
from ..layers.pretrained.graft import graft, graft_tables
from ..layers.pretrained.head import start_head
from ..layers.tagger import find_chars, get_head, get_lexicon, get_model_traits
from ..layers.traits import ModelTraits
from ..layers.types import Context, Frame, ModelInput, TaggerModel, Target
from ..lexicon.edits import Edits
from ..lexicon.lattice import build_lattice
from ..lexicon.table import Lexicon
from ..textio.batches import batch_by_size
from ..types import MAY_START, Record
from .augment import Augmenter
from .threads import learn_pieces

# A longer sequence is cut about this often, so that memory stays bounded.
MAX_MENTION_LENGTH = 1024
# The weight of agreeing under noise, beside that of the gold.
_AGREEMENT = 2.0
# A gradient's cells below this share of its size are rounded, which adds about 1% to its square.
_FLOOR = 0.5
# The labels are compared with the encoder's kinds on about this many characters.
_SAMPLE_SIZE = 30_000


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


def start_from_encoder(
    model: TaggerModel, encoder: PretrainedEncoder, records: Sequence[Record], labels: Sequence[str]
) -> None:
    """Give a newly started model all that it can take of a pretrained encoder."""
    if not takes_whole_encoder(model):
        graft_tables(find_chars(model), encoder.chars)
        return
    graft(find_chars(model), encoder.chars)
    shuffled = [records[i] for i in np.random.permutation(len(records))]
    sample = next(batch_by_size(shuffled, lambda record: len(record.text), _SAMPLE_SIZE), [])
    batch = join_texts([record.text for record in sample])
    target = _make_target(batch, sample, labels)
    # One text may be far longer than the sample should be.
    offsets = _cut_long_sequences(batch.offsets, target.mentions)
    offsets = offsets[: offsets.searchsorted(_SAMPLE_SIZE) + 1]
    end = int(offsets[-1])
    start_head(get_head(model), encoder, batch.codes[:end], offsets, target.select(0, end))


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
    sequences = _cut_long_sequences(augmenter.join_sequences(batch), target.mentions)
    pieces = _cut_evenly(sequences, traits)

    def prepare(offsets: np.ndarray) -> Callable[[], float]:
        start, end = offsets[0], offsets[-1]
        chars, offsets, gold = slice(start, end), offsets - start, target.select(start, end)
        lattice = augmenter.add_hints(build_lattice(lexicon, batch.codes[chars], offsets), invented)
        inputs = ModelInput(
            traits.decoder.prepare(lattice, gold), context and context.select(chars)
        )
        frame = Frame(batch.roles[chars], offsets, inputs.lattice)
        return partial(_backprop, model, inputs, frame, gold, augmenter)

    calls = (prepare(p) for p in pieces if (batch.roles[p[0] : p[-1]] & MAY_START).any())
    return learn_pieces(calls, len(pieces)) if traits.takes_threads else sum(f() for f in calls)


def _cut_evenly(offsets: np.ndarray, traits: ModelTraits) -> list[np.ndarray]:
    """Group the sequences in about equal pieces. How many threads there are plays no part."""
    n_groups = offsets[-1] / traits.hints.group_size
    n_pieces = max(1, round(n_groups))
    if traits.takes_threads and n_groups > 1:
        # Two threads want an even number. Each piece has a fixed cost, so they are large.
        n_pieces = 2 * math.ceil(n_groups / 4)
    marks = np.linspace(0, offsets[-1], n_pieces + 1)
    nearest = np.unique(((offsets[:-1] + offsets[1:]) / 2).searchsorted(marks))
    return [offsets[first : last + 1] for first, last in pairwise(nearest.tolist())]


def _backprop(
    model: TaggerModel, inputs: ModelInput, frame: Frame, target: Target, augmenter: Augmenter
) -> float:
    """Learn from the input, and then from it again under adversarial noise."""
    decoder, state = get_model_traits(model).decoder, PASS.random.get_state(legacy=False)
    output, backprop = model.begin_update(inputs)
    loss, gradient = decoder.loss(output, frame, target)
    # The noise takes its direction from every character's gradient, however small that is.
    with PASS.using(floors=(0.0 if augmenter.adversarial_noise else _FLOOR, _FLOOR)):
        # Thinc types a backward pass by the model's input; ours returns the noise's gradient.
        d_noise = cast(np.ndarray, backprop(gradient))
    if loss and augmenter.adversarial_noise:
        # The noise is aimed at this draw of the dropout, so draw the same again.
        PASS.random.set_state(state)
        noise = augmenter.aim_noise(d_noise, frame.offsets)
        output, backprop = model.begin_update(inputs._replace(noise=noise))
        _, noisy = decoder.loss(output, frame, target)
        if augmenter.learns_agreement and isinstance(decoder, TagDecoder):
            # The gold cancels, which leaves the gradient of the divergence between the passes.
            pairs = zip(noisy, gradient, strict=True)
            noisy = noisy._make(_AGREEMENT * (after - before) for after, before in pairs)
        with PASS.using(floors=(_FLOOR, _FLOOR)):
            backprop(noisy)
    return loss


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
