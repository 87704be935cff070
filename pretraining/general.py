"""Make the general pipeline from the shipped `small`, whose tables stay as they are.

python pretraining/general.py DATA CACHE

The encoder learns under a CRF, with made-up word lists, from the teacher's labels and the gold.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import spacy
import torch
import typer
from spacy.language import Language
from states import load_states
from teacher import allow_tags, decode, load_teacher, merge_tags
from texts import FINE, LABELS, NAMES, read_labelled, read_uner
from thinc.api import Adam, fix_random_seed, set_dropout_rate
from tqdm import tqdm

from spacy_cn_lattice import __version__, make_example
from spacy_cn_lattice.layers.ops import set_weights
from spacy_cn_lattice.layers.pretrained.encoder import read_encoder
from spacy_cn_lattice.pipeline.general import GENERAL, write_general
from spacy_cn_lattice.textio.batches import batch_by_size
from spacy_cn_lattice.training.pretraining.lessons import TAG_STEPS, TextLesson
from spacy_cn_lattice.training.schedule import warm_up_and_decay
from spacy_cn_lattice.training.step import drop_unlearnable, learn
from spacy_cn_lattice.training.update import apply_gradient
from spacy_cn_lattice.types import Record

OFFERED = LABELS[:7]
_STEP_SIZE = 3000
CONFIG = Path(__file__).parent.parent / "configs" / "default.cfg"
_SETTINGS = {
    "components.cn_lattice_ner.augmenter.invented_name_rate": 0.1,
    "components.cn_lattice_ner.model.encoder_rate": 0.43,
    "components.cn_lattice_ner.model.table_rate": 6.0,
    "components.cn_lattice_ner.model.full_step": 0,
}
META = {
    "name": "cn_lattice_general",
    "version": __version__,
    "description": "Chinese named entity recognition for people, places, organisations, dates, "
    "times, money and percentages, from spacy-cn-lattice.",
    "license": "CC BY-SA 4.0",
}


def complete_gold(sets: dict[str, tuple[list[Record], Sequence[str]]], cache: Path) -> list[Record]:
    """Give the gold the seven labels. Where a set lacks some of them, the teacher adds those."""
    teacher, completed = load_teacher(cache), []
    for name, (records, labels) in sets.items():
        texts, states = load_states(cache / f"gold_{name}.npz")
        tags = teacher.predict(states) + 1e-6
        tags *= np.concatenate([allow_tags(record, labels) for record in records])
        completed += decode(tags / tags.sum(axis=1, keepdims=True), texts, OFFERED)
    return completed


def mix_records(lessons: list[Path], gold: list[Record], gold_share: float) -> Iterator[Record]:
    """A lesson has about 1,500 texts, and is joined by `gold_share` times as many of the gold."""
    n_gold = round(1500 * gold_share)
    golds = (record for _ in count() for record in random.sample(gold, len(gold)))
    for path in random.sample(lessons, len(lessons)):
        texts, _, tags = TextLesson.read(path)
        records = [*decode(tags / np.float32(TAG_STEPS), texts, OFFERED), *islice(golds, n_gold)]
        yield from random.sample(drop_unlearnable(records), len(records))


def start_pipeline(lesson: Path) -> Language:
    """With no text to start from, the features have no rows of their own but the spare ones."""
    config = spacy.util.load_config(CONFIG, overrides=_SETTINGS)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    ner = nlp.get_pipe("cn_lattice_ner")
    for label in OFFERED:
        ner.add_label(label)
    nlp.initialize(lambda: [make_example(nlp, "无", [])])
    # A merged tag starts from the finer ones, each weighed by how common it is.
    shares = merge_tags(OFFERED) * (TextLesson.read(lesson).tags.mean(axis=0) + 1e-3)[:, None]
    heads = read_encoder("small").heads
    for name in ("W", "b"):
        set_weights(
            ner.model.get_ref("head"), name, heads[f"tags_{name}"] @ (shares / shares.sum(axis=0))
        )
    nlp.meta.update(META)
    return nlp


def fit_crf(nlp: Language, records: Iterator[Record], n_steps: int, rate: float) -> None:
    ner = nlp.get_pipe("cn_lattice_ner")
    augmenter, rates = (
        ner.augmenter,
        warm_up_and_decay(rate=rate, warmup_steps=50, total_steps=n_steps),
    )
    augmenter.adversarial_noise, optimizer = 0.0, Adam(rates, use_averages=False)
    set_dropout_rate(ner.model, 0.03)
    batches = islice(batch_by_size(records, lambda record: len(record.text), _STEP_SIZE), n_steps)
    for step, batch in enumerate(tqdm(batches, total=n_steps, unit="step", mininterval=30)):
        # The made-up list would grow to hold every name.
        if step % 50 == 0:
            augmenter.reset()
        learn(ner.model, batch, OFFERED, augmenter, None)
        apply_gradient(ner.model, optimizer, _STEP_SIZE, sum(len(r.spans) for r in batch))
        optimizer.step_schedules()


def main(
    data: Path,
    cache: Path,
    output: Path = GENERAL,
    n_steps: int = 900,
    rate: float = 0.002,
    gold_share: float = 0.8,
) -> None:
    fix_random_seed(0)
    torch.set_flush_denormal(True)
    lessons = sorted(cache.glob("lesson_*.npz"))
    nlp = start_pipeline(lessons[0])
    sets = {
        "uner_train": (list(read_uner(data, "train")), NAMES),
        "labelled": (list(read_labelled(data, "train")), LABELS),
        "fine": (list(read_labelled(data, "fine")), list(FINE)),
    }
    gold = complete_gold(sets, cache)
    # UNER is the only set that people labelled, and the smallest, so it counts five times.
    gold += 4 * gold[: len(sets["uner_train"][0])]
    fit_crf(nlp, mix_records(lessons, gold, gold_share), n_steps, rate)
    dev = complete_gold({"uner_dev": (list(read_uner(data, "dev")), NAMES)}, cache)
    dev = drop_unlearnable(dev)
    nlp.get_pipe("cn_lattice_ner").calibrate(make_example(nlp, r.text, r.mentions) for r in dev)
    write_general(nlp, output)


if __name__ == "__main__":
    typer.run(main)
