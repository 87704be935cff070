"""Make the ready pipelines from the shipped `small`, after kinds.py has made that.

python pretraining/ready.py train DATA CACHE fine|general|ontonotes|personal
python pretraining/ready.py polish DATA CACHE
python pretraining/ready.py ship DATA CACHE fine|general|ontonotes|personal
"""

import functools
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import profiles
import spacy
import typer
from consult import consult
from fitting import fit, mix, repeat, start, take_labels
from gold import NER, Gold, complete
from schemes import NAMES, NUMERIC, relabel
from sources import (
    RANDOM,
    find_everyday,
    generate,
    load_records,
    mix_all,
    prepare,
    read_spare,
    roughen,
    save_records,
)
from texts import read_source, read_uner, read_written
from tqdm import tqdm

from spacy_cn_lattice import __version__, make_example
from spacy_cn_lattice.crf.scheme import OUTSIDE, B, S
from spacy_cn_lattice.layers.ops import get_weights, set_weights
from spacy_cn_lattice.layers.pretrained.encoder import WEIGHTS
from spacy_cn_lattice.pipeline.ready import write_ready
from spacy_cn_lattice.recipes.threshold import fit_threshold
from spacy_cn_lattice.training.step import drop_unlearnable
from spacy_cn_lattice.types import Mention, Record, split_outermost

FINDS = {
    "general": "people, places, organisations, dates, times, money and percentages",
    "fine": "thirty kinds of name, number and thing",
    "ontonotes": "the eighteen labels of OntoNotes",
    "personal": "names, addresses, telephone numbers and other personal details",
}
# The millions of characters that each reads, and its highest rate.
_COURSES = {
    "fine": (7, 0.002),
    "general": (4, 0.002),
    "ontonotes": (3, 0.0015),
    "personal": (7, 0.003),
}
# One in so many of the written texts with personal details is kept back, to calibrate on.
_SPARE_EVERY = 10

app = typer.Typer(callback=prepare)


def _get_numeric(record: Record) -> list[Mention]:
    return [mention for mention in record.mentions if mention.label in NUMERIC]


@functools.cache
def read_uner_as_is(data: Path, cache: Path) -> list[Record]:
    """People labelled this set, so its names stay as they are. The teacher adds the numbers."""
    gold = Gold(list(read_uner(data, "train")), NAMES, True, 1)
    completed = complete(gold, spacy.load(cache / "teacher"))
    return [
        Record(old.text, split_outermost(old.mentions + _get_numeric(new))[0], [])
        for old, new in zip(gold.records, completed, strict=True)
    ]


def mix_lessons(data: Path, cache: Path, name: str) -> Iterator[Record]:
    records = (relabel(record, name) for record in mix_all(cache))
    if name == "general":
        records = mix([(records, 0.85), (repeat(read_uner_as_is(data, cache)), 0.15)])
    elif name == "personal":
        contexts = [
            relabel(record, name) for record in load_records(cache / "raw.msgpack")[:30_000]
        ]
        divisions = list(read_source(data, "divisions").values())
        invented = profiles.make_records([r for r in contexts if not r.unknown], divisions, RANDOM)
        written = [r for i, r in enumerate(read_written(name)) if i % _SPARE_EVERY]
        records = mix([(records, 0.45), (invented, 0.47), (repeat(written), 0.08)])
    return roughen(records)


@app.command()
def train(data: Path, cache: Path, name: str, millions: float = 0.0, rate: float = 0.0) -> None:
    """`fine` starts from `small`, and the others from `fine`."""
    millions, rate = millions or _COURSES[name][0], rate or _COURSES[name][1]
    records = mix_lessons(data, cache, name)
    if name == "fine":
        nlp = start("default", "small", list(islice(records, 40_000)), min_count=100)
    else:
        take_labels(nlp := spacy.load(cache / "fine"), name)
    fit(nlp, records, millions, rate=rate, dropout=0.03)
    nlp.to_disk(cache / name)


@app.command()
def polish(data: Path, cache: Path, millions: float = 9.0, rate: float = 0.0015) -> None:
    """Have `general` go on, mostly from text that it has labelled with the first `large`."""
    nlp, path = spacy.load(cache / "general"), cache / "consulted.msgpack"
    if not path.exists():
        texts = [record.text for record in load_records(cache / "raw.msgpack")[:70_000]]
        texts += dict.fromkeys(record.text for record in load_records(cache / "gold.msgpack")[::3])
        save_records(path, consult(nlp, cache / "large.encoder", tqdm(texts, mininterval=30)))
    consulted, gold = load_records(path), load_records(cache / "gold.msgpack")
    streams = [
        (repeat(consulted), 0.42),
        (find_everyday(consulted), 0.1),
        (repeat(read_uner_as_is(data, cache)), 0.12),
        (roughen(relabel(record, "general") for record in repeat(gold)), 0.13),
        (roughen(relabel(record, "general") for record in generate(gold)), 0.23),
    ]
    fit(nlp, mix(streams), millions, rate=rate, dropout=0.03)
    nlp.to_disk(cache / "polished")


def shorten(weights: np.ndarray) -> np.ndarray:
    """Round to a power of two near 3% of the usual weight, so that the file compresses."""
    step = 2.0 ** np.floor(np.log2(np.sqrt(np.square(weights).mean()) / 24 + 1e-9))
    return np.rint(weights / step) * step + 0.0


@app.command()
def ship(data: Path, cache: Path, name: str, folder: Path = WEIGHTS, lean: float = 4.0) -> None:
    """Calibrate on sentences that were never trained on, and write the file.

    `personal` would rather hide too much, so it adds `lean` to the score of every mention.
    """
    nlp = spacy.load(cache / ("polished" if name == "general" else name))
    ner = nlp.get_pipe(NER)
    for layer in ner.model.walk():
        for key in layer.param_names:
            if get_weights(layer, key).size > 20_000:
                set_weights(layer, key, shorten(get_weights(layer, key)))
    spare = read_spare(data)
    records = [relabel(record, name) for record in (*spare, *islice(generate(spare), 200))]
    if name == "personal":
        records += read_written(name)[::_SPARE_EVERY]
        head = ner.model.get_ref("head")
        opens = np.isin((np.arange(len(b := get_weights(head, "b"))) - 1) % 4, (B, S))
        opens[OUTSIDE] = False
        set_weights(head, "b", b + lean * opens)
    elif name == "ontonotes":
        ner.boundaries = "split"
    examples = [make_example(nlp, *r[:2], unknown=r.unknown) for r in drop_unlearnable(records)]
    ner.calibrate(examples)
    if name != "personal":
        fit_threshold(nlp, examples)
    nlp.meta.update(
        name=f"cn_lattice_{name}",
        version=__version__,
        description=f"Chinese named entity recognition for {FINDS[name]}, from spacy-cn-lattice.",
        license="CC-BY-SA-4.0",
    )
    write_ready(nlp, folder / f"{name}.pipeline")


if __name__ == "__main__":
    app()
