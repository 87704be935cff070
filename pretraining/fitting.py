"""Starting a pipeline, and training it on an endless stream of sentences."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import spacy
from gold import NER
from schemes import SCHEMES, THIRTY
from spacy.language import Language
from thinc.api import Adam, set_dropout_rate
from tqdm import tqdm

from spacy_cn_lattice import make_example
from spacy_cn_lattice.documents.reader import DocumentReader
from spacy_cn_lattice.layers.settings import Setting
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.textio.batches import batch_by_size
from spacy_cn_lattice.training.schedule import warm_up_and_decay
from spacy_cn_lattice.training.step import drop_unlearnable, learn
from spacy_cn_lattice.training.update import apply_gradient
from spacy_cn_lattice.types import Record

CONFIGS = Path(__file__).parent.parent / "configs"
_STEP_SIZE = 4000


def repeat(records: Sequence[Record]) -> Iterator[Record]:
    return (record for _ in count() for record in random.sample(records, len(records)))


def mix(streams: Sequence[tuple[Iterator[Record], float]]) -> Iterator[Record]:
    """Give each stream its share of the characters."""
    sizes = [0.0] * len(streams)
    while True:
        number = sizes.index(min(sizes))
        stream, share = streams[number]
        yield (record := next(stream))
        sizes[number] += len(record.text) / share


def start(config: str, encoder: str, records: Iterable[Record], min_count: int) -> Language:
    """What the records hold `min_count` times gets a row of its own, beside the encoder's."""
    tables = ("chars", "bigrams", "words")
    overrides: dict[str, object] = {
        f"components.{NER}.model.features.{t}.min_count": min_count for t in tables
    }
    overrides |= {"paths.pretrained": encoder}
    settings = spacy.util.load_config(CONFIGS / f"{config}.cfg", overrides=overrides)
    nlp = spacy.util.load_model_from_config(settings, auto_fill=True)
    for label in THIRTY:
        nlp.get_pipe(NER).add_label(label)
    nlp.initialize(lambda: [make_example(nlp, r.text, r.mentions) for r in records])
    return nlp


def take_labels(nlp: Language, name: str) -> None:
    """Turn a pipeline of the thirty kinds into the start of one with other labels."""
    ner = nlp.get_pipe(NER)
    renamed = {kinds[0]: label for label, kinds in SCHEMES[name].items() if kinds}
    for kind in set(THIRTY) - renamed.keys():
        ner.remove_label(kind)
    ner.cfg["labels"] = [renamed[kind] for kind in ner.labels]
    for label in SCHEMES[name]:
        ner.add_label(label)


def fit(
    nlp: Language,
    records: Iterator[Record],
    millions: float,
    *,
    rate: float,
    dropout: float,
) -> None:
    """Learn from so many million characters, with the encoder at the full rate."""
    ner, n_steps = nlp.get_pipe(NER), round(millions * 1e6 / _STEP_SIZE)
    model, augmenter, reader = ner.model, ner.augmenter, DocumentReader(False, True)
    model.attrs.update(encoder_rate=Setting(1.0), full_step=Setting(0))
    augmenter.adversarial_noise = 0.0
    rates = warm_up_and_decay(rate=rate, warmup_steps=40, total_steps=n_steps)
    optimizer = Adam(rates, L2=0.02, use_averages=False)
    set_dropout_rate(model, dropout)
    batches = islice(batch_by_size(records, lambda record: len(record.text), _STEP_SIZE), n_steps)
    for step, batch in enumerate(tqdm(batches, total=n_steps, unit="step", mininterval=30)):
        # The made-up list would grow to hold every name.
        if step % 30 == 0:
            augmenter.reset()
        read = drop_unlearnable(reader.unwrap_golds(batch, get_lexicon(model))[0])
        learn(model, read, ner.labels, augmenter, None)
        apply_gradient(model, optimizer, _STEP_SIZE, sum(len(r.spans) for r in batch))
        optimizer.step_schedules()
